"""How a version measures and votes."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import orjson
from blake3 import blake3
from numpy.typing import NDArray
from pydantic import TypeAdapter

from vicinal.dataset.table import Column
from vicinal.knn.calibration import Evidence
from vicinal.knn.compiled import Matrix, Values
from vicinal.knn.flattening import Arrays
from vicinal.knn.learn import Transform
from vicinal.knn.search import Index, Part, Space, build_part, saving
from vicinal.terms import Label, LearnedKind, Metric, Scaling

Document = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Distance:
    """A model at work: from the user's values to points, and from rows to what searches them."""

    key: str  # equal for models that measure alike, which so share their indexes
    space: Space  # of the search
    transform: Transform | None

    def prepare(self, values: Values, noun: str = "Query") -> Matrix:
        return (self.transform.apply if self.transform else self.space.prepare)(values, noun)

    def check(self, values: Values) -> None:
        """Refuse rows that cannot be measured."""
        if self.transform is None:
            self.space.rows(values)
        elif self.transform.unit:
            self.transform.apply(values, "Row")

    def part(self, values: Values) -> Part:
        return build_part(self.prepare(values, "Row") if self.transform else values, self.space)

    def shelved_part(self, values: Values, shelf: Callable[..., Arrays]) -> Part:
        """`part`, kept on disk."""

        def make() -> Arrays:
            part = self.part(values)
            return saving.saved(part) | ({"points": part.rows.values} if self.transform else {})

        arrays = shelf(f"{self.key[:16]}{saving.LAYOUT}", make)
        return saving.restored(arrays, arrays.get("points", values), self.space)

    def index(self, values: Values) -> Index:
        return Index(self.space, (self.part(values),))

    def column_parts(self, query: Any, points: Matrix) -> Matrix | None:
        """Each column's part of the distance to each point, unless the columns are mixed."""
        if self.transform is None:
            return self.space.terms(query, points)
        return self.transform.parts(query, points) if self.transform.by_column else None


@dataclass(frozen=True, eq=False)
class Learned:
    """A distance that `tune` fitted."""

    kind: LearnedKind
    transform: Transform
    # The neighbors of rows that the fits did not see, whose labels are codes in `classes`.
    evidence: Evidence | None = None
    classes: tuple[Label, ...] = ()

    @property
    def nbytes(self) -> int:
        """With room for the model's JSON."""
        evidence = 2 * self.evidence.distances.nbytes if self.evidence else 0
        return 3 * (3 * self.transform.lines.nbytes + evidence)

    def evidence_in(self, classes: tuple[Label, ...]) -> Evidence | None:
        """Without any class that is gone."""
        if self.evidence is None:
            return None
        code_of = {label: code for code, label in enumerate(classes)}
        found = self.evidence.recoded(
            np.array([code_of.get(it, -1) for it in self.classes], np.int32)
        )
        return found if len(found.truth) else None


@dataclass(frozen=True)
class Preparation:
    """Fitted once and then kept. A prepared cell is (value − shift) / scale, column by column."""

    metric: Metric
    scaling: Scaling
    fill: tuple[float, ...]  # what stands in for a missing cell
    shift: tuple[float, ...]
    scale: tuple[float, ...]


_PREPARATION = TypeAdapter(Preparation)


@dataclass(frozen=True)
class Model(Preparation):
    column_weights: tuple[float, ...] | None = None
    # Takes the place of the scaling. Of the metric, only cosine's division by the length remains.
    learned: Learned | None = None
    defaults: Document = field(default_factory=dict)  # of the vote, as a request names them

    @property
    def point_metric(self) -> Metric:
        return "sqeuclidean" if self.learned else self.metric

    @cached_property
    def distance_key(self) -> str:
        return blake3(orjson.dumps(self.document(with_vote=False))).hexdigest()

    def distance(self, columns: tuple[Column, ...]) -> Distance:
        weights = None if self.column_weights is None else np.array(self.column_weights)
        key = self.distance_key
        if self.learned:
            transform = self.learned.transform
            transform = transform if weights is None else transform.weighted(weights)
            return Distance(key, transform.space, transform)
        categorical = np.array([column.type == "categorical" for column in columns])
        space = Space.of(self.metric, categorical, self.fill, self.shift, self.scale, weights)
        return Distance(key, space, None)

    def carried(self, old: tuple[Column, ...], new: tuple[Column, ...]) -> Self:
        """For the same columns with other categories. What was learned of one follows its name."""
        if self.learned is None or old == new:
            return self
        transform = self.learned.transform
        for position, (before, after) in enumerate(zip(old, new, strict=True)):
            if before.categories != after.categories:
                code_of = {category: code for code, category in enumerate(before.categories)}
                codes = np.array([code_of.get(category, -1) for category in after.categories], int)
                transform = transform.recoded(position, codes)
        return replace(self, learned=replace(self.learned, transform=transform))

    def document(self, with_vote: bool = True) -> Document:
        """As it is stored and hashed. A field with its default is left out, as in format 1."""
        document = {each.name: getattr(self, each.name) for each in fields(Preparation)}
        if self.column_weights is not None:
            document["column_weights"] = self.column_weights
        if learned := self.learned:
            document["learned"] = {"kind": learned.kind, "transform": _packed(learned.transform)}
            if with_vote and learned.evidence:
                evidence = _packed(learned.evidence)
                document["learned"] |= {"evidence": evidence, "classes": learned.classes}
        return document | ({"defaults": self.defaults} if with_vote and self.defaults else {})

    @cached_property
    def json(self) -> orjson.Fragment:
        return orjson.Fragment(orjson.dumps(self.document(), option=orjson.OPT_SORT_KEYS))

    @classmethod
    def from_document(cls, document: Document) -> Self:
        learned, weights = document.get("learned"), document.get("column_weights")
        if learned:
            evidence = Evidence(**_unpacked(learned["evidence"])) if "evidence" in learned else None
            transform = Transform(**_unpacked(learned["transform"]))
            learned = Learned(
                learned["kind"], transform, evidence, tuple(learned.get("classes", ()))
            )
        return cls(
            **vars(_PREPARATION.validate_python(document)),
            column_weights=None if weights is None else tuple(map(float, weights)),
            learned=learned or None,
            defaults=dict(document.get("defaults", {})),
        )


def _packed(arrays: Transform | Evidence) -> Document:
    found = {each.name: np.asarray(getattr(arrays, each.name)) for each in fields(arrays)}
    return {
        name: [array.dtype.name, array.shape, b64encode(array.tobytes()).decode()]
        for name, array in found.items()
    }


def _unpacked(document: Document) -> dict[str, NDArray[Any]]:
    return {
        name: np.frombuffer(b64decode(text), dtype).reshape(shape)
        for name, (dtype, shape, text) in document.items()
    }
