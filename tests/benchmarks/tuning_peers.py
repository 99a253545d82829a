"""scikit-learn's classifiers, on the tables that `tuning.py` gives to Vicinal."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler


def one_hot(split):
    """The training and test rows, with a column for each category and medians for blanks."""
    values = np.vstack([split.values, split.queries])
    numbers = values[:, ~split.categorical]
    numbers = np.where(np.isnan(numbers), np.nanmedian(numbers, axis=0), numbers)
    codes = np.nan_to_num(values[:, split.categorical], nan=-1).T
    values = np.hstack([numbers, *(cells[:, None] == np.unique(cells) for cells in codes)])
    return values[: len(split.values)], values[len(split.values) :]


def grid_search(algorithm="auto", n_jobs=-1):
    grid = {
        "scale": ["passthrough", StandardScaler(), MinMaxScaler()],
        "vote__n_neighbors": [1, 3, 5, 11, 21, 41],
        "vote__weights": ["uniform", "distance"],
    }
    steps = [("scale", "passthrough"), ("vote", KNeighborsClassifier(algorithm=algorithm))]
    return GridSearchCV(Pipeline(steps), grid, cv=3, n_jobs=n_jobs)


def boosting():
    return HistGradientBoostingClassifier(random_state=0)


def logistic():
    """Unit vectors have small cells, for which the default penalty is too strong."""
    return LogisticRegression(C=20, max_iter=300)


def nca():
    return Pipeline([("scale", StandardScaler()), ("map", NeighborhoodComponentsAnalysis())])
