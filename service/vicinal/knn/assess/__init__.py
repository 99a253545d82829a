"""How good a training set is, and where it fails.

Everything here runs on a `Trial` (`trial.py`): rows of known label, put to a training set in
bounded batches.

- `evaluation.py` scores many rules from one search, `confusion.py` breaks one of them down by
  class, and `curve.py` and `bounds.py` say how far the error could still fall.
- `evidence.py` sums up what a row's neighbors say, `belief.py` turns that into probabilities, and
  `noise.py` estimates how labels go wrong. `audit.py` joins the three.
- `cells.py` counts the errors of each Voronoi cell, and explains them from the audit.
"""
