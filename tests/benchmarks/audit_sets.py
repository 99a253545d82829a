"""The labelled sets on which `audit` is measured."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tests.knn.assess.samples import normal_classes

# How far a class of 1% of the rows lies from the rest, in deviations.
GENERATED = {"rare-overlapping": 1.5, "rare-separable": 8}
# Each published file, and its features and then its label.
PUBLISHED = {
    "wdbc": ("wdbc_kaggle.csv", lambda table: table[:, [*range(2, 32), 1]]),
    "loan": ("loan_blanks.csv", lambda table: table[:, 1:]),
    "diabetes": ("diabetes.arff", lambda table: table),
}


@dataclass(frozen=True)
class Labelled:
    name: str
    rows: np.ndarray
    categorical: list[int]
    labels: np.ndarray

    def one_hot(self):
        """Numeric columns with the same distances, for a tool that knows no categories."""
        numbers = np.delete(self.rows, self.categorical, axis=1)
        codes = [self.rows[:, [column]] for column in self.categorical]
        return np.hstack([numbers, *((it == np.unique(it)) / np.sqrt(2) for it in codes)])


def load(folder, name):
    """NAME:standard is the set with its numeric columns scaled."""
    stem, _, scaling = name.partition(":")
    if stem in GENERATED:
        rows, labels = normal_classes([4950, 50], [0, GENERATED[stem]], seed=0)
        table = pl.DataFrame(rows).with_columns(label=labels)
    else:
        table = _read(folder, stem)
    *features, labels = table.get_columns()
    columns = [
        _numbers(it, bool(scaling)) if it.dtype.is_numeric() else _codes(it) for it in features
    ]
    categorical = [at for at, it in enumerate(features) if not it.dtype.is_numeric()]
    return Labelled(name, np.stack(columns, axis=1).astype(float), categorical, _codes(labels))


def _read(folder, name):
    file, arrange = PUBLISHED.get(name, (f"{name}.csv.gz", lambda table: table))
    paths = [*folder.rglob(f"{name}.train.csv.gz"), *folder.rglob(file)]
    if not paths:
        raise SystemExit(f"{folder} has neither {name}.train.csv.gz nor {file}.")
    is_arff = paths[0].suffix == ".arff"
    source = paths[0].read_bytes().partition(b"@data")[2].strip() if is_arff else paths[0]
    return arrange(pl.read_csv(source, has_header=not is_arff, infer_schema_length=None))


def _numbers(column, scaled):
    values = column.cast(float).fill_null(column.median()).to_numpy()
    return (values - values.mean()) / (values.std() or 1) if scaled else values


def _codes(column):
    return (column.rank("dense").fill_null(0).to_numpy() - (not column.has_nulls())).astype(int)
