"""How well `audit` finds labels that were changed on purpose, beside cleanlab.

    python -m tests.benchmarks.audit FOLDER [SET ...] [--table even|one-way|overlap]

FOLDER holds SET.train.csv.gz or SET.csv.gz with a last column of labels, and the published files
that `audit_sets.py` names. SET:standard is the set with its numeric columns scaled.
"""

import argparse
from itertools import permutations
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from cleanlab.filter import find_label_issues
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from tests.benchmarks.audit_sets import GENERATED, load
from tests.knn.assess.samples import flipped, relabelled, training_set
from vicinal.knn.assess.audit import audit
from vicinal.knn.progress import unwatched

ONE_WAY_RATE = 0.15
N_PAIRS = 5
N_ROUNDS = 3


def by_vicinal(data, labels):
    """Each row's score, whether it is flagged, and the label that it would be given."""
    found = audit(training_set(data.rows, labels, categorical=data.categorical), unwatched).verdicts
    return found.scores, found.flagged(labels), found.alternatives


def by_cleanlab(data, labels):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    shares = cross_val_predict(
        KNeighborsClassifier(10), data.one_hot(), labels, cv=folds, method="predict_proba"
    )
    flags = find_label_issues(labels, shares, n_jobs=1)
    return 1 - shares[np.arange(len(labels)), labels], flags, shares.argmax(axis=1)


METHODS = (by_vicinal, by_cleanlab)


def measure(data, noisy_labels):
    """The average precision and the mistakes, each by method and then by trial."""
    figures = np.empty((2, len(METHODS), len(noisy_labels)))
    for trial, noisy in enumerate(noisy_labels):
        wrong = noisy != data.labels
        for at, method in enumerate(METHODS):
            scores, flags, _ = method(data, noisy)
            figures[:, at, trial] = average_precision_score(wrong, scores), np.sum(flags != wrong)
    return figures


def measure_flips(data, options):
    seeds = range(options.seeds)
    trials = [flipped(data.labels, options.rate, seed, options.paired) for seed in seeds]
    return measure(data, trials).mean(axis=2)


def both(figures, style):
    return " / ".join(format(figure, style) for figure in figures)


def line(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    line(*cells)
    print("|---" * len(cells) + "|")


def even(sets, options):
    header("set", "rows", "average precision", "mistakes", "flags with no flips")
    ratios = []
    for data in sets:
        precisions, mistakes = measure_flips(data, options)
        ratios.append(max(mistakes[0], 1) / max(mistakes[1], 1))
        n_flags = [method(data, data.labels)[1].sum() for method in METHODS]
        size = f"{len(data.labels):,}"
        line(data.name, size, both(precisions, ".3f"), both(mistakes, ".0f"), both(n_flags, "d"))
    print(f"\nMistakes, as a share of cleanlab's (geometric mean): {geometric_mean(ratios):.0%}")


def one_way(sets, options):
    header("set", "direction", "trials", "mistakes", "trials with more than cleanlab")
    for data in sets:
        n_classes = data.labels.max() + 1
        if n_classes == 2:
            groups = {f"{a} as {b}": [(a, b)] * 2 * N_PAIRS for a, b in permutations(range(2))}
        else:
            random = np.random.default_rng(0)
            pairs = [random.choice(n_classes, 2, replace=False) for _ in range(N_PAIRS)]
            groups = {f"{N_PAIRS} pairs, each way": [*pairs, *(pair[::-1] for pair in pairs)]}
        for direction, pairs in groups.items():
            trials = [
                relabelled(data.labels, *pair, ONE_WAY_RATE, seed)
                for seed, pair in enumerate(pairs * options.seeds, start=100)
            ]
            ours, theirs = mistakes = measure(data, trials)[1]
            means = both(mistakes.mean(axis=1), ".1f")
            line(data.name, direction, len(trials), means, np.sum(ours > theirs))


def losses(method, data):
    """The largest share of a class that is gone after each round of audit and relabelling."""
    labels, shares = data.labels, []
    for _ in range(N_ROUNDS):
        _, flags, suggested = method(data, labels)
        labels = np.where(flags, suggested, labels)
        lost = np.bincount(data.labels, labels != data.labels) / np.bincount(data.labels)
        shares.append(lost.max())
        # Further audits would change nothing, or could not be cross-validated.
        if not flags.any() or np.bincount(labels, minlength=len(lost)).min() < 5:
            break
    return shares[0], shares[-1]


def overlap(sets, options):
    rounds = f"after {N_ROUNDS} audits"
    header("set", "most of a class lost", rounds, "flips", "mistakes", "average precision")
    for data in sets:
        once, repeated = zip(*(losses(method, data) for method in METHODS), strict=True)
        precisions, mistakes = measure_flips(data, options)
        n_flips = round(options.rate * len(data.labels))
        figures = both(mistakes, ".0f"), both(precisions, ".2f")
        line(data.name, both(once, ".0%"), both(repeated, ".0%"), n_flips, *figures)


MIXED = [
    name + scaling
    for name in ("german", "diabetes", "loan", "adult")
    for scaling in ("", ":standard")
]
TABLES = {
    "even": (even, ["optdigits", "pendigits", "satimage", "letter"]),
    "one-way": (one_way, ["wdbc", "wdbc:standard", "optdigits", "pendigits"]),
    "overlap": (overlap, [*MIXED, *GENERATED]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", help="in place of each table's own")
    parser.add_argument("--table", choices=TABLES, help="print only this one")
    parser.add_argument("--rate", type=float, default=0.1, help="the share of labels to flip")
    parser.add_argument("--paired", action="store_true", help="flip each class to the next one")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()

    print("Each figure is vicinal / cleanlab. Mistakes are false plus missed flags.")
    for name in [options.table] if options.table else TABLES:
        table, names = TABLES[name]
        table((load(options.folder, it) for it in options.sets or names), options)


if __name__ == "__main__":
    main()
