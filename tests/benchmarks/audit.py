"""How well `audit` finds labels that were flipped at random, beside cleanlab.

    python -m tests.benchmarks.audit FOLDER [SET ...]

FOLDER holds SET.train.csv.gz or SET.csv.gz, with numeric columns and a last column `label`.
"""

import argparse
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import polars as pl
from cleanlab.filter import find_label_issues
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from tests.knn.assess.samples import flipped, training_set
from vicinal.knn.assess.audit import audit
from vicinal.knn.assess.trial import Trial
from vicinal.knn.progress import unwatched

SETS = ["optdigits", "pendigits", "satimage", "letter"]


def load(folder, name):
    paths = [*folder.rglob(f"{name}.train.csv.gz"), *folder.rglob(f"{name}.csv.gz")]
    if not paths:
        raise SystemExit(f"{folder} has neither {name}.train.csv.gz nor {name}.csv.gz.")
    table = pl.read_csv(paths[0], infer_schema_length=None)
    labels = np.unique(table["label"].to_numpy(), return_inverse=True)[1]
    return table.drop("label").to_numpy(order="c").astype(float), labels


def by_vicinal(rows, labels):
    doubt = audit(Trial.leaving_one_out(training_set(rows, labels)), unwatched).doubt
    return doubt, doubt > 0.5


def by_cleanlab(rows, labels):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    shares = cross_val_predict(
        KNeighborsClassifier(10), rows, labels, cv=folds, method="predict_proba"
    )
    return 1 - shares[np.arange(len(labels)), labels], find_label_issues(labels, shares, n_jobs=1)


def measure(method, rows, labels, options):
    """The mean average precision and number of mistakes, and the flags on the true labels."""
    trials = []
    for seed in range(options.seeds):
        noisy = flipped(labels, options.rate, seed, options.paired)
        scores, flags = method(rows, noisy)
        wrong = noisy != labels
        trials.append((average_precision_score(wrong, scores), np.sum(flags != wrong)))
    return *np.mean(trials, axis=0), method(rows, labels)[1].sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--rate", type=float, default=0.1, help="the share of labels to flip")
    parser.add_argument("--paired", action="store_true", help="flip each class to the next one")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    print("Each figure is vicinal / cleanlab.\n")
    print("| set | rows | average precision | wrong plus missed flags | flags with no flips |")
    print("|---|---|---|---|---|")
    ratios = []
    for name in options.sets:
        rows, labels = load(options.folder, name)
        ours, theirs = (measure(by, rows, labels, options) for by in (by_vicinal, by_cleanlab))
        ratios.append(max(ours[1], 1) / max(theirs[1], 1))
        print(
            f"| {name} | {len(rows):,} | {ours[0]:.3f} / {theirs[0]:.3f} "
            f"| {ours[1]:.0f} / {theirs[1]:.0f} | {ours[2]} / {theirs[2]} |"
        )
    print(f"\nMistakes, as a share of cleanlab's (geometric mean): {geometric_mean(ratios):.0%}")


if __name__ == "__main__":
    main()
