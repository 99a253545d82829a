"""The size and 1-NN test accuracy of each reduction.

    python -m tests.benchmarks.reductions FOLDER

FOLDER holds NAME.train.csv.gz and NAME.test.csv.gz, with numeric columns and a last column `label`.
A lone NAME.csv.gz is only condensed.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl

from vicinal.dataset.table import Labels
from vicinal.knn.progress import unwatched
from vicinal.knn.reduce import condense, edit, prototypes
from vicinal.knn.search import Index, Space
from vicinal.knn.training import TrainingSet
from vicinal.knn.vote import VoteRule

SPLIT_SETS = ["optdigits", "pendigits", "satimage", "letter"]
WHOLE_SETS = ["banana-nnc", "skin"]


def subset(training, verdicts):
    return training.take(np.flatnonzero(verdicts.kept))


def condensing(method, **options):
    def reduce(training):
        condensed = condense(training, method, unwatched, **options)
        assert condensed.consistent
        return subset(training, condensed.verdicts)

    return reduce


def editing(method):
    return lambda training: subset(training, edit(training, method, VoteRule(3), unwatched))


def prototyping(method):
    def reduce(training):
        found = prototypes(training, method, len(training) // 50, unwatched)
        return TrainingSet.of_points(*found, training.n_classes, training.space)

    return reduce


CONSISTENT = {
    "all rows": lambda training: training,
    "`hart`": condensing("hart"),
    "`hart`, `prune`": condensing("hart", prune=True),
    "`fcnn`": condensing("fcnn"),
    "`fcnn`, `prune`": condensing("fcnn", prune=True),
}
ALL = {
    **CONSISTENT,
    "`fcnn`, `prune`, `edit_first`": condensing("fcnn", prune=True, edit_first=True),
    **{f"`{method}`": editing(method) for method in ("wilson", "repeated", "all_knn", "tomek")},
    **{f"`{method}` at 2%": prototyping(method) for method in ("kmeans", "lvq")},
}


def read(path):
    frame = pl.read_csv(path, infer_schema_length=None)
    values = np.ascontiguousarray(frame.drop("label").to_numpy(), float)
    return values, Labels.of(frame["label"].to_list())


def training_set(values, labels, flipped=0.0):
    """`flipped` is the share of rows that get another label, drawn at random."""
    rng, n_classes = np.random.default_rng(0), len(labels.classes)
    shifts = (rng.random(len(values)) < flipped) * rng.integers(1, n_classes, len(values))
    codes = ((labels.codes + shifts) % n_classes).astype(np.int32)
    return TrainingSet(Index.build(values, Space.plain(values.shape[1])), codes, n_classes)


def scored(folder, name, flipped):
    values, labels = read(folder / f"{name}.train.csv.gz")
    queries, truth = read(folder / f"{name}.test.csv.gz")
    training = training_set(values, labels, flipped)
    for reduce in ALL.values():
        reduced = reduce(training)
        right = reduced.classify(queries, VoteRule()).winners == truth.codes_in(labels.classes)
        yield f"{len(reduced):,} · {100 * right.mean():.2f}"


def sized(folder, name):
    training = training_set(*read(folder / f"{name}.csv.gz"))
    return (f"{len(reduce(training)):,}" for reduce in CONSISTENT.values())


def print_table(title, methods, columns):
    print(f"\n{title}\n\n| method | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for cells in zip(methods, *columns.values(), strict=True):
        print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", nargs="*", default=SPLIT_SETS, metavar="NAME")
    parser.add_argument("--whole", nargs="*", default=WHOLE_SETS, metavar="NAME")
    args = parser.parse_args()
    folder = args.folder / "clean" if (args.folder / "clean").is_dir() else args.folder
    for flipped in (0.0, 0.1):
        columns = {name: scored(folder, name, flipped) for name in args.split}
        print_table(f"Rows · test accuracy, with {flipped:.0%} of labels flipped", ALL, columns)
    print_table("Rows", CONSISTENT, {name: sized(folder, name) for name in args.whole})


if __name__ == "__main__":
    main()
