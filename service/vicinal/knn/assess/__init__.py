"""How good a training set is, and where it fails.

Everything here runs on a `Split` (`split.py`): rows of known label, put to a training set in
bounded batches.

- `evaluation.py` scores many rules from one search, `confusion.py` breaks one of them down by
  class, and `curve.py` and `bounds.py` say how far the error could still fall.
- `audit.py` finds wrong labels. `evidence.py` sums up each row's neighbors, and `softmax.py` turns
  that into class probabilities. `transitions.py` counts the noise on the rows that `anchors.py`
  picks, and `posterior.py` joins the two by Bayes' rule. `overlap.py` finds the classes whose
  noise cannot be measured, and `safeguard.py` keeps flags from taking most of a class.
- `cells.py` counts the errors of each Voronoi cell, and explains them from the audit.
"""
