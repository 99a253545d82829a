"""A scikit-learn classifier whose rows live on a Vicinal server."""

import os
import weakref
from collections.abc import Sequence
from contextlib import closing, suppress
from copy import copy, deepcopy
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from vicinal.client.arrays import as_numbers, is_frame
from vicinal.client.client import Client
from vicinal.client.connection import Connection, route
from vicinal.errors import Invalid, VicinalError
from vicinal.schemas.classifying import Classification, Include
from vicinal.terms import Metric, ScalingChoice, Weights

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_array, check_consistent_length
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
except ImportError as error:
    raise ImportError("VicinalClassifier needs scikit-learn 1.6 or later.") from error


class VicinalClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`fit` uploads a dataset, which is deleted on `close`, refit, garbage collection or exit.

    The training rows are kept here too, so a copy or an unpickled classifier uploads its own.
    """

    def __init__(
        self,
        k: int = 1,
        *,
        weights: Weights = "uniform",
        tie_break: Literal["nearest", "lowest_label"] = "nearest",
        gamma: float | None = None,
        metric: Metric = "sqeuclidean",
        scaling: ScalingChoice | None = None,
        client: Client | None = None,
    ) -> None:
        self.k = k
        self.weights = weights
        self.tie_break = tie_break
        self.gamma = gamma
        self.metric = metric
        self.scaling = scaling
        self.client = client

    def fit(self, X: Any, y: Any) -> Self:
        if self.tie_break not in ("nearest", "lowest_label"):
            raise Invalid(f"tie_break is nearest or lowest_label here, not {self.tie_break!r}.")
        self.close()
        X = _checked(X)
        validate_data(self, X, y, skip_check_array=True)
        check_classification_targets(y := column_or_1d(y, warn=True))
        check_consistent_length(X, y)
        # The server sees each class's position, so a label may have any type.
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._training = deepcopy(_by_position(X)), codes
        self._measure = {"metric": self.metric, "scaling": self.scaling}
        self._dataset()
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        codes = np.array(self._classify(X).labels, np.intp)
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's share of the vote, in the order of `classes_`."""
        shares = self._classify(X, ["probabilities"]).probabilities
        assert shares is not None, "they were asked for"
        return np.array(shares.values)[:, np.argsort(shares.classes)]

    def close(self) -> None:
        """Delete the dataset now. Predicting again uploads it again."""
        if stored := self.__dict__.pop("_stored", None):
            stored.delete()

    def _classify(self, X: Any, include: Sequence[Include] = ()) -> Classification:
        check_is_fitted(self)
        X = _checked(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        rule: dict[str, Any] = {"weights": self.weights, "tie_break": self.tie_break}
        stored, queries = self._dataset(), _by_position(X)
        return stored.client.classify(
            stored.name, queries, self.k, include=include, gamma=self.gamma, **rule
        )

    def _dataset(self) -> "_TemporaryDataset":
        if "_stored" not in vars(self):
            self._stored = _TemporaryDataset(self.client or Client(), self._training, self._measure)
        return self._stored

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_stored"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        accepted = tags.input_tags
        accepted.allow_nan = accepted.sparse = accepted.string = accepted.categorical = True
        return tags


class _TemporaryDataset:
    def __init__(self, client: Client, training: tuple[Any, Any], options: dict[str, Any]) -> None:
        self.client, self.name = client, f"sklearn-{os.urandom(8).hex()}"
        self.delete = weakref.finalize(self, _delete, client.connection, self.name, os.getpid())
        client.upload(self.name, *training, **options)


def _delete(connection: Connection, name: str, owner: int) -> None:
    """On a connection of its own: the client's may be closed, or busy on this very thread."""
    if os.getpid() == owner:  # A forked child must leave its parent's dataset alone.
        with suppress(VicinalError), closing(copy(connection)) as own:
            own.call("DELETE", route("datasets", name))


def _checked(X: Any) -> Any:
    """A frame or a matrix. numpy would turn the numbers of a mixed list into text."""
    if is_frame(X):
        return X
    if isinstance(X, list | tuple) and as_numbers(X) is None:
        X = np.array(X, dtype=object)
    return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)


def _by_position(X: Any) -> Any:
    """Every column is a feature, whatever its name, and an index means nothing."""
    if not is_frame(X):
        return X
    names = [f"x{at}" for at in range(X.shape[1])]
    if hasattr(X, "iloc"):
        return X.set_axis(names, axis="columns").reset_index(drop=True)
    return X.rename(dict(zip(X.columns, names, strict=True)))
