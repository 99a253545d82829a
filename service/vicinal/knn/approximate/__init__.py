"""Approximate search: an inverted file that knows its own recall.

Points become a few principal components in int16 (`frame.py`). k-means cuts the rows into small
cells, and each row lies in its nearest cell and in a few others (`clustering.py`). The cells'
centroids are filed in groups in the same way. At every level (`levels.py`), members are bytes
(`codes.py`) whose products give estimates of the distances (`estimates.py`).

A query probes the groups, and then the cells, that are worth its effort (`routing.py`). The rows
that the estimates do not rule out (`probing.py`) are measured by the exact formula.

Rows that k-means never saw stand in for queries. Their true neighbors are stored with the effort
that finds each, which gives the effort for any recall, k and filter (`promise.py`). `index.py`
joins this to an exact index, which searches newer rows and whatever the cells cannot help with.

A search uses integers, or floats in a fixed order, and a query meets its cells in the order of
their numbers. So here too an answer does not depend on the batch, the threads or the CPU.
"""

from vicinal.knn.approximate.index import ApproximateIndex
from vicinal.knn.approximate.probing import InvertedFile
from vicinal.knn.approximate.promise import Promise

__all__ = ["ApproximateIndex", "InvertedFile", "Promise"]
