"""Learning the distance and the vote.

Every learned distance is one `Transform` (`transform.py`): each cell gives a line of numbers, by a
piecewise-linear curve or a table of categories, and a row's point is their ordered float64 sum. So
points are the same on every CPU and can be computed by hand, and the search needs to know nothing
of them. Fitting is float32, and repeats only on one machine.

The candidates (`candidates.py`) differ in whether columns may bend and whether they may mix. All
are weights on one kind of basis (`basis.py`), fitted by neighbourhood components analysis on small
batches (`nca.py`, with its kernels in `descent.py` and `product.py`).

Leaving one out after a fit flatters it. So `tuning.py` fits without some rows (`held_out.py`),
scores every vote on those (`scoring.py`), and keeps the simplest model that is not clearly worse
than the best. Unless the rows are many, that one is fitted again to all of them (`refit.py`). The
held-out rows' neighbors are kept, as the evidence from which `knn/calibration.py` draws label
sets and rejects strangers.

`importance.py` says which columns matter, and `inverse.py` leads from points back to rows.
"""

from vicinal.knn.learn.candidates import Learn
from vicinal.knn.learn.inverse import Follower
from vicinal.knn.learn.transform import Transform
from vicinal.knn.learn.tuning import MIN_ROWS, Candidate, Objective, Tuned, tune

__all__ = ["MIN_ROWS", "Candidate", "Follower", "Learn", "Objective", "Transform", "Tuned", "tune"]
