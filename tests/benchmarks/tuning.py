"""What `tune` gets on public data, beside scikit-learn.

    python -m tests.benchmarks.tuning FOLDER [SECTION ...]

FOLDER holds the tables as NAME.csv.gz or NAME.train.csv.gz, and for `embeddings` it holds
clinc150.parquet and wordnet.npz (vectors X, classes y). Either of those may be absent.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.model_selection import train_test_split

from tests.benchmarks import tuning_peers as peers
from tests.benchmarks.bench import compare, comparisons, heading, in_turn, line, once, read_table
from tests.knn.learn.samples import Model
from vicinal.knn.assess.intervals import wilson_interval
from vicinal.knn.learn import invert
from vicinal.knn.progress import unwatched
from vicinal.knn.reduce import prototypes

TEN = ["german", "vehicle", "spambase", "splice", "chess"]
TEN += ["adult", "letter", "satimage", "magic", "ring"]
# No setting was chosen on these.
OTHERS = ["optdigits", "pendigits", "shuttle", "usps", "wine", "penguins", "vowel"]
SEEDS = (0, 1, 2)
_ADULT_ROWS = 16_000


class Split(NamedTuple):
    values: np.ndarray
    labels: np.ndarray
    queries: np.ndarray
    truth: np.ndarray
    categorical: np.ndarray


class Vicinal:
    """Every call that is measured. With `untuned`, a vote's options, nothing is tuned."""

    def __init__(self, split, metric="sqeuclidean", untuned=None):
        given = split.values, split.labels, split.categorical, metric
        self._model = Model.untuned(*given, **untuned) if untuned else Model.tune(*given)
        self.k = self._model.rule.k

    def report(self):
        """What was chosen, the error that `tune` reports, and its interval."""
        tuned = self._model.tuned
        n_wrong, n_rows = np.sum(tuned.after != tuned.truth), len(tuned.truth)
        return tuned.chosen, n_wrong / n_rows, wilson_interval(n_wrong, n_rows)

    def predict(self, queries):
        """Label codes, and probabilities."""
        return self._model.predict(queries)

    def label_sets(self, queries, coverage):
        return self._model.label_sets(queries, coverage)

    def rejected(self, queries, rate):
        return self._model.rejected(queries, rate)

    def predict_by_prototypes(self, queries, size):
        """By the nearest of a few prototypes, which are rows in the user's units."""
        model = self._model
        points, labels = prototypes(model.training, "lvq", size, unwatched)
        if model.tuned.transform:
            nearest = model.training.index.nearest(points, 1).indices[:, 0]
            rows = invert(model.measure, points, model.values[nearest])
        else:
            rows = points * model.measure.scale + model.measure.shift
        return Model(rows, labels, model.measure, type(model.rule)()).predict(queries)[0]


def arrays(table):
    labels = np.unique(table["label"].to_numpy(), return_inverse=True)[1]
    table = table.drop("label")
    coded = table.with_columns(pl.col(pl.String).rank("dense") - 1).cast(pl.Float64)
    return coded.to_numpy(order="c"), labels, np.array([t == pl.String for t in table.dtypes])


def divided(values, labels, categorical, seed, test_size=0.3):
    kept, held = train_test_split(
        np.arange(len(labels)), test_size=test_size, stratify=labels, random_state=seed
    )
    return Split(values[kept], labels[kept], values[held], labels[held], categorical)


def read(folder, name):
    whole = any(folder.rglob(f"{name}.csv.gz"))
    table = read_table(folder, name if whole else f"{name}.train")
    return arrays(table[:_ADULT_ROWS] if name == "adult" else table)


def figures(winners, shares, truth):
    """The error and the log loss."""
    own = shares[np.arange(len(truth)), truth]
    return np.mean(winners != truth), -np.log(np.maximum(own, 1e-15)).mean()


def peer_figures(peer, split):
    values, queries = peers.one_hot(split)
    shares = peer.fit(values, split.labels).predict_proba(queries)
    return figures(shares.argmax(axis=1), shares, split.truth)


def rates(model, split):
    """How often sets of 90% hold the true label, and how many rows a rate of 5% rejects."""
    covered = model.label_sets(split.queries, 0.9)[np.arange(len(split.truth)), split.truth]
    return covered.mean(), model.rejected(split.queries, 0.05).mean()


def tables(folder, names=TEN):
    heading(
        "Test error in percent, over three 70/30 splits",
        *("set", "Vicinal", "grid k-NN", "boosting", "standard error", "reported", "in interval"),
        *("log loss", "boosting's", "covered of 90", "rejected of 5", "chosen"),
    )
    means = []
    for name in names:
        found, chosen, whole = [], [], read(folder, name)
        for seed in SEEDS:
            split = divided(*whole, seed)
            model = Vicinal(split)
            error, loss = figures(*model.predict(split.queries), split.truth)
            kind, reported, (low, high) = model.report()
            grid = peer_figures(peers.grid_search(), split)[0]
            boosted, boosted_loss = peer_figures(peers.boosting(), split)
            spread = np.sqrt(grid * (1 - grid) / len(split.truth))
            errors = [error, grid, boosted, spread, reported, low, high]
            found.append([*errors, loss, boosted_loss, *rates(model, split)])
            chosen.append(kind)
        means.append(mean := np.mean(found, axis=0))
        n_inside = sum(row[5] <= row[0] <= row[6] for row in found)
        line(
            name,
            *(f"{100 * error:.2f}" for error in mean[:5]),
            f"{n_inside} of {len(SEEDS)}, mean {'in' if mean[5] <= mean[0] <= mean[6] else 'out'}",
            *(f"{loss:.3f}" for loss in mean[7:9]),
            *(f"{100 * rate:.1f}" for rate in mean[9:]),
            ", ".join(dict.fromkeys(chosen)),
        )
    mean, (ours, grid) = np.mean(means, axis=0), np.transpose(means)[:2]
    losses = (f"{loss:.3f}" for loss in mean[7:9])
    line("mean", *(f"{100 * error:.2f}" for error in mean[:3]), "", "", "", *losses, "", "", "")
    ratio = np.exp(np.mean(np.log(ours[grid > 0] / grid[grid > 0])))
    print(f"\nIn the geometric mean, the error is {ratio:.3f} of the grid search's.")


def others(folder):
    tables(folder, OTHERS)


def noise(folder):
    heading("vehicle, with columns of noise", "added columns", "test error")
    values, labels, _ = read(folder, "vehicle")
    for n_added in (0, 20):
        added = np.random.default_rng(0).normal(size=(len(values), n_added))
        wider = np.hstack([values, added])
        splits = [divided(wider, labels, np.zeros(wider.shape[1], bool), seed) for seed in SEEDS]
        errors = [np.mean(Vicinal(s).predict(s.queries)[0] != s.truth) for s in splits]
        line(n_added, f"{np.mean(errors):.2%}")


def untuned(folder):
    heading("Untuned versions", "set", "k", "covered of 90", "rejected of 5")
    for name in TEN:
        splits = [divided(*read(folder, name), seed) for seed in SEEDS]
        for k in (1, 5):
            found = [rates(Vicinal(split, untuned={"k": k}), split) for split in splits]
            line(name, k, *(f"{100 * rate:.1f}" for rate in np.mean(found, axis=0)))


def embedded(folder):
    """Each set of embeddings, with queries that belong to no class if it has any."""
    for path in folder.rglob("clinc150.parquet"):
        table = pl.read_parquet(path)
        vectors = np.stack(table["embedding"].to_numpy()).astype(float)
        kept, held, out = ((table["split"] == part).to_numpy() for part in ("train", "test", "oos"))
        labels = np.searchsorted(
            np.unique(table["label"].to_numpy()[kept]), table["label"].to_numpy()
        )
        numeric = np.zeros(vectors.shape[1], bool)
        split = Split(vectors[kept], labels[kept], vectors[held], labels[held], numeric)
        yield "CLINC150", split, vectors[out]
    for path in folder.rglob("wordnet.npz"):
        with np.load(path) as file:
            vectors, labels = file["X"].astype(float), file["y"]
        yield "WordNet", divided(vectors, labels, np.zeros(vectors.shape[1], bool), 0, 10_000), None


def embeddings(folder):
    heading(
        "Embeddings, under cosine",
        *("set", "accuracy", "logistic regression", "covered of 90", "rejected of 5"),
        "strangers rejected",
    )
    for name, split, strangers in embedded(folder):
        model = Vicinal(split, "cosine")
        line(
            name,
            f"{np.mean(model.predict(split.queries)[0] == split.truth):.2%}",
            f"{1 - peer_figures(peers.logistic(), split)[0]:.2%}",
            *(f"{100 * rate:.1f}" for rate in rates(model, split)),
            "" if strangers is None else f"{model.rejected(strangers, 0.05).mean():.1%}",
        )


def first(split, n_rows):
    return split._replace(values=split.values[:n_rows], labels=split.labels[:n_rows])


def speed(folder):
    def tuning(split):
        return once(lambda: Vicinal(split))

    def fitting(peer, split):
        values = peers.one_hot(split)[0]
        return once(lambda: peer.fit(values, split.labels))

    comparisons("Tuning")
    splits = {name: divided(*read(folder, name), 0) for name in ("adult", "magic", "letter")}
    for name in ("adult", "magic"):
        grids = peers.grid_search(), peers.grid_search("brute", n_jobs=None)
        fastest = min(fitting(grid, splits[name]) for grid in grids)
        compare(name, tuning(splits[name]), "grid search", fastest)
    for name in ("magic", "letter"):
        some = first(splits[name], 5000)
        compare(f"5,000 rows of {name}", tuning(some), "NCA", fitting(peers.nca(), some))
    for name in ("magic", "shuttle", "skin"):
        split = divided(*read(folder, name), 0)
        tenth = first(split, len(split.labels) // 10)
        compare(f"a tenth of {name}", tuning(tenth), "all of it", tuning(split))


def queries(folder):
    heading("A query's cost, tuned over untuned at the same k", "set", "k", "one", "a batch")
    splits = [(name, divided(*read(folder, name), 0), "sqeuclidean") for name in TEN]
    splits += [(name, split, "cosine") for name, split, _ in embedded(folder)]
    for name, split, metric in splits:
        tuned = Vicinal(split, metric)
        models, ratios = (tuned, Vicinal(split, metric, {"k": tuned.k})), []
        for asked, repeats in ((split.queries[:1], 200), (split.queries[:2000], 7)):
            calls = (lambda m=model, asked=asked: m.predict(asked) for model in models)
            ratios.append(np.divide(*in_turn(*calls, repeats=repeats)))
        line(name, tuned.k, *(f"{ratio:.2f}x" for ratio in ratios))


def reduced(folder):
    heading("Test accuracy of 1-NN", "set", "all rows, untuned", "1% as prototypes, tuned")
    for name in ("optdigits", "pendigits", "satimage", "letter"):
        kept, held = (read_table(folder, f"{name}.{part}") for part in ("train", "test"))
        (values, labels, categorical), n = arrays(pl.concat([kept, held])), len(kept)
        split = Split(values[:n], labels[:n], values[n:], labels[n:], categorical)
        full = Vicinal(split, untuned={"k": 1}).predict(split.queries)[0]
        few = Vicinal(split).predict_by_prototypes(split.queries, n // 100)
        line(name, *(f"{np.mean(winners == split.truth):.2%}" for winners in (full, few)))


SECTIONS = {
    section.__name__: section
    for section in (tables, others, noise, untuned, embeddings, speed, queries, reduced)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(SECTIONS)}")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"There is no section {unknown.pop()}.")
    for name in options.sections or SECTIONS:
        SECTIONS[name](options.folder)


if __name__ == "__main__":
    main()
