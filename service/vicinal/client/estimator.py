"""A scikit-learn classifier whose rows live on a Vicinal server."""

import os
import weakref
from collections.abc import Mapping
from contextlib import closing, suppress
from copy import copy, deepcopy
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from vicinal.client.arrays import as_numbers, is_frame
from vicinal.client.client import Client
from vicinal.client.connection import Connection, route
from vicinal.errors import Invalid, VicinalError
from vicinal.schemas.classifying import Classification
from vicinal.terms import Learn, Metric, ScalingChoice, Weights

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
    With `tune`, the server chooses the distance and whatever is left open of the vote. With
    `recall`, it builds an index and searches approximately.
    """

    def __init__(
        self,
        k: int | None = None,
        *,
        weights: Weights | None = None,
        tie_break: Literal["nearest", "lowest_label"] = "nearest",
        gamma: float | None = None,
        class_weights: Literal["balanced"] | Mapping[Any, float] | None = None,
        tune: bool | Learn = False,
        recall: float | None = None,
        metric: Metric = "sqeuclidean",
        scaling: ScalingChoice | None = None,
        client: Client | None = None,
    ) -> None:
        self.k = k
        self.weights = weights
        self.tie_break = tie_break
        self.gamma = gamma
        self.class_weights = class_weights
        self.tune = tune
        self.recall = recall
        self.metric = metric
        self.scaling = scaling
        self.client = client

    def fit(self, X: Any, y: Any) -> Self:
        if self.tie_break not in ("nearest", "lowest_label"):
            raise Invalid(f"tie_break is nearest or lowest_label here, not {self.tie_break!r}.")
        self.close()
        self.__dict__.pop("tuning_", None)
        X = _checked(X)
        validate_data(self, X, y, skip_check_array=True)
        check_classification_targets(y := column_or_1d(y, warn=True))
        check_consistent_length(X, y)
        # The server sees each class's position, so a label may have any type.
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._upload: dict[str, Any] = {"data": deepcopy(_by_position(X)), "labels": codes}
        self._upload |= {"metric": self.metric, "scaling": self.scaling}
        self._class_weights()
        stored = self._dataset()
        if self.tune:
            job = stored.client.tune(
                stored.name,
                learn="anything" if self.tune is True else self.tune,
                objective="balanced" if self.class_weights == "balanced" else "accuracy",
            )
            self.tuning_ = job.result
            # An export carries the model, which another fit need not find again.
            path = route("datasets", stored.name, "export")
            chunks = stored.client.connection.download(path, {"format": "parquet"})
            self._upload = {"data": b"".join(chunks)}
        self._searchable()
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        codes = np.array(self._classify(X).labels, np.intp)
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Each class's share of the vote, in the order of `classes_`."""
        shares = self._classify(X, include=["probabilities"]).probabilities
        assert shares is not None, "they were asked for"
        return np.array(shares.values)[:, np.argsort(shares.classes)]

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances, in the metric's own units, and the positions of the nearest rows.

        Without `X`, those of each training row among the others.
        """
        check_is_fitted(self)
        stored = self._searchable()
        k = n_neighbors or self.k or stored.client.dataset(stored.name).defaults.get("k", 1)
        queries = (
            self._queries(X)
            if X is not None
            else [it.values for it in stored.client.rows(stored.name)]
        )
        asked: dict[str, Any] = {"tie_break": "nearest", "recall": self.recall}
        found = stored.client.classify(
            stored.name, queries, k + (X is None), include=["neighbors"], **asked
        ).neighbors
        assert found is not None, "they were asked for"
        distances, indices = np.array(found.distance), np.array(found.index, np.intp)
        if X is None:
            others = indices != np.arange(len(indices))[:, None]
            others[:, -1] &= ~others.all(axis=1)  # Earlier duplicates have crowded the row out.
            distances, indices = (each[others].reshape(-1, k) for each in (distances, indices))
        return (distances, indices) if return_distance else indices

    def close(self) -> None:
        """Delete the dataset now. Predicting again uploads it again."""
        if stored := self.__dict__.pop("_stored", None):
            stored.delete()

    def _classify(self, X: Any, **options: Any) -> Classification:
        check_is_fitted(self)
        options |= {"weights": self.weights, "tie_break": self.tie_break, "gamma": self.gamma}
        options["class_weights"] = self._class_weights()
        queries, stored = self._queries(X), self._searchable()
        return stored.client.classify(stored.name, queries, self.k, recall=self.recall, **options)

    def _queries(self, X: Any) -> Any:
        validate_data(self, X := _checked(X), reset=False, skip_check_array=True)
        return _by_position(X)

    def _class_weights(self) -> str | dict[str, float] | None:
        if not isinstance(self.class_weights, Mapping):
            return self.class_weights
        codes = {label: str(code) for code, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in self.class_weights if label not in codes]:
            raise Invalid(f"class_weights names {unknown[0]!r}, which is not among the classes.")
        return {codes[label]: float(weight) for label, weight in self.class_weights.items()}

    def _dataset(self) -> _TemporaryDataset:
        if "_stored" not in vars(self):
            self._stored = _TemporaryDataset(self.client or Client(), self._upload)
        return self._stored

    def _searchable(self) -> _TemporaryDataset:
        stored = self._dataset()
        if self.recall is not None and self.recall < 1 and not stored.is_indexed:
            stored.client.index(stored.name)
            stored.is_indexed = True
        return stored

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_stored"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        accepted = tags.input_tags
        accepted.allow_nan = accepted.sparse = accepted.string = accepted.categorical = True
        return tags


class _TemporaryDataset:
    def __init__(self, client: Client, upload: dict[str, Any]) -> None:
        self.client, self.name = client, f"sklearn-{os.urandom(8).hex()}"
        self.delete = weakref.finalize(self, _delete, client.connection, self.name, os.getpid())
        self.is_indexed = False
        client.upload(self.name, **upload)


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
