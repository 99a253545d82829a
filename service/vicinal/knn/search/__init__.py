"""Exact nearest-neighbor search.

One formula, in `space.py`, ranks rows and is what gets reported. Everything else only decides
which rows it need not be applied to, by bounds that provably keep the true neighbors. So an
answer is the same, bit for bit, whatever the strategy, batch size, thread count or CPU.
Rows that are float32 stay so in memory, and each cell is widened as it is read. Column
weights (`weights.py`) change how points are prepared, and not the formula.

An index is a few parts, which are searched in turn. In each, duplicates are set aside
(`duplicates.py`) and the rest is cut into boxes (`partition.py`). Then:

- With few columns or rows the leaves are small, and a query measures every row of each leaf that
  its boxes cannot rule out (`tree.py`, `walk.py`). For a small k, eight queries go together, and
  filter the rows in float32 first (`bundle.py`, `sketch.py`, `keys.py`).
- Otherwise boxes rule out little. The leaves are large and rounded to small integers
  (`grid.py`), packets of queries score them with the CPU's integer products (`sweep.py`,
  `tile.py`), and only the few rows that the scores cannot rule out are measured (`scan.py`).

Rows wait in a `shortlist.py` until they are ranked in `best.py`. `index.py` chooses between tree
and scan, and `batch.py` sorts the queries by their leaves (`homes.py`) and spreads them over
threads.

Deletes and filters are one mask of allowed rows. A hidden row never joins a shortlist, so it bounds
nothing. `subset.py` searches a part under its mask, measures a few allowed rows directly
(`direct.py`), or builds them a part of their own. `deleted.py` renumbers the rows that remain.
"""

from vicinal.knn.search.batch import Part
from vicinal.knn.search.best import NOBODY
from vicinal.knn.search.index import Index, Neighbors, build_part
from vicinal.knn.search.labelled import LabelledIndex
from vicinal.knn.search.space import Space

__all__ = ["NOBODY", "Index", "LabelledIndex", "Neighbors", "Part", "Space", "build_part"]
