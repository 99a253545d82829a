"""What `tune` gets on public data, over HTTP, beside scikit-learn."""

from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.model_selection import train_test_split

from tests.benchmarks import tuning_peers as peers
from tests.benchmarks.bench import compare, comparisons, heading, in_turn, line, once, read_table
from vicinal import Client

TEN = ["german", "vehicle", "spambase", "splice", "chess"]
TEN += ["adult", "letter", "satimage", "magic", "ring"]
# No setting was chosen on these.
OTHERS = ["optdigits", "pendigits", "shuttle", "usps", "wine", "penguins", "vowel"]
SEEDS = (0, 1, 2)
_ADULT_ROWS = 16_000
_NUMBERS = count()


class Split(NamedTuple):
    values: np.ndarray
    labels: np.ndarray
    queries: np.ndarray
    truth: np.ndarray
    categorical: np.ndarray


class Vicinal:
    """A split's training rows as a dataset. Version 1 is as uploaded, and `tune` adds version 2."""

    def __init__(self, bench, split, **options):
        self.client, self.name = Client(bench.server.url, bench.api.key), f"set{next(_NUMBERS)}"
        self.categorical = split.categorical
        self.client.upload(self.name, self.table(split.values), split.labels, **options)

    def table(self, values):
        if not self.categorical.any():
            return values
        names = [f"x{at}" for at in range(values.shape[1])]
        coded = pl.col(np.compress(self.categorical, names).tolist())
        table = pl.DataFrame(values, names, nan_to_null=True)
        return table.with_columns(("c" + coded.cast(int).cast(str)).name.keep())

    def tune(self):
        self.result = self.client.tune(self.name).result
        return self

    def classify(self, queries, **options):
        return self.client.classify(self.name, self.table(queries), **options)

    def accuracy(self, split, **options):
        return np.mean(np.array(self.classify(split.queries, **options).labels) == split.truth)

    def figures(self, split):
        answer = self.classify(split.queries, include=["probabilities"])
        shares = np.array(answer.probabilities.values)[:, np.argsort(answer.probabilities.classes)]
        return figures(np.array(answer.labels), shares, split.truth)

    def rejected(self, queries, **options):
        return self.classify(queries, reject_rate=0.05, **options).labels.count(None) / len(queries)

    def rates(self, split, **options):
        """How often sets of 90% hold the true label, and how many rows a rate of 5% rejects."""
        sets = self.classify(split.queries, coverage=0.9, **options).label_sets
        covered = [label in found for label, found in zip(split.truth, sets, strict=True)]
        return np.mean(covered), self.rejected(split.queries, **options)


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


def tuning(bench, names=TEN):
    heading(
        "Test error in percent, over three 70/30 splits",
        *("set", "Vicinal", "grid k-NN", "boosting", "standard error", "reported", "in interval"),
        *("log loss", "boosting's", "covered of 90", "rejected of 5", "chosen"),
    )
    means = []
    for name in names:
        found, chosen, whole = [], [], read(bench.data, name)
        for seed in SEEDS:
            split = divided(*whole, seed)
            model = Vicinal(bench, split).tune()
            error, loss = model.figures(split)
            reported, (low, high) = model.result.error_after, model.result.after.interval
            grid = peer_figures(peers.grid_search(), split)[0]
            boosted, boosted_loss = peer_figures(peers.boosting(), split)
            spread = np.sqrt(grid * (1 - grid) / len(split.truth))
            errors = [error, grid, boosted, spread, reported, low, high]
            found.append([*errors, loss, boosted_loss, *model.rates(split)])
            chosen += [each.name for each in model.result.candidates if each.chosen]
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


def tuning_others(bench):
    tuning(bench, OTHERS)


def tuning_noise(bench):
    heading("vehicle, with columns of noise", "added columns", "test error")
    values, labels, _ = read(bench.data, "vehicle")
    for n_added in (0, 20):
        added = np.random.default_rng(0).normal(size=(len(values), n_added))
        wider = np.hstack([values, added])
        splits = [divided(wider, labels, np.zeros(wider.shape[1], bool), seed) for seed in SEEDS]
        errors = [1 - Vicinal(bench, split).tune().accuracy(split) for split in splits]
        line(n_added, f"{np.mean(errors):.2%}")


def untuned_rates(bench):
    heading("Untuned versions", "set", "k", "covered of 90", "rejected of 5")
    for name in TEN:
        splits = [divided(*read(bench.data, name), seed) for seed in SEEDS]
        models = [(Vicinal(bench, split), split) for split in splits]
        for k in (1, 5):
            found = [model.rates(split, k=k) for model, split in models]
            line(name, k, *(f"{100 * rate:.1f}" for rate in np.mean(found, axis=0)))


def embedded(folder):
    """Each set of embeddings, with queries that belong to no class if it has any."""
    for path in folder.rglob("clinc150.parquet"):
        table = pl.read_parquet(path)
        vectors = np.stack(table["embedding"].to_numpy())
        kept, held, out = ((table["split"] == part).to_numpy() for part in ("train", "test", "oos"))
        labels = np.searchsorted(
            np.unique(table["label"].to_numpy()[kept]), table["label"].to_numpy()
        )
        numeric = np.zeros(vectors.shape[1], bool)
        split = Split(vectors[kept], labels[kept], vectors[held], labels[held], numeric)
        yield "CLINC150", split, vectors[out]
    for path in folder.rglob("wordnet.npz"):
        with np.load(path) as file:
            vectors, labels = file["X"], file["y"]
        yield "WordNet", divided(vectors, labels, np.zeros(vectors.shape[1], bool), 0, 10_000), None


def tuning_embeddings(bench):
    heading(
        "Embeddings, under cosine",
        *("set", "untuned 1-NN", "tuned", "logistic regression", "covered of 90", "rejected of 5"),
        "strangers rejected",
    )
    for name, split, strangers in embedded(bench.data):
        model = Vicinal(bench, split, metric="cosine").tune()
        line(
            name,
            *(f"{model.accuracy(split, version=version):.2%}" for version in (1, 2)),
            f"{1 - peer_figures(peers.logistic(), split)[0]:.2%}",
            *(f"{100 * rate:.1f}" for rate in model.rates(split)),
            "" if strangers is None else f"{model.rejected(strangers):.1%}",
        )


def first(split, n_rows):
    return split._replace(values=split.values[:n_rows], labels=split.labels[:n_rows])


def tuning_speed(bench):
    def tuning(split):
        return once(Vicinal(bench, split).tune)

    def fitting(peer, split):
        values = peers.one_hot(split)[0]
        return once(lambda: peer.fit(values, split.labels))

    comparisons("Tuning")
    splits = {name: divided(*read(bench.data, name), 0) for name in ("adult", "magic", "letter")}
    for name in ("adult", "magic"):
        grids = peers.grid_search(), peers.grid_search("brute", n_jobs=None)
        fastest = min(fitting(grid, splits[name]) for grid in grids)
        compare(name, tuning(splits[name]), "grid search", fastest)
    for name in ("magic", "letter"):
        some = first(splits[name], 5000)
        compare(f"5,000 rows of {name}", tuning(some), "NCA", fitting(peers.nca(), some))
    for name in ("magic", "shuttle", "skin"):
        split = divided(*read(bench.data, name), 0)
        tenth = first(split, len(split.labels) // 10)
        compare(f"a tenth of {name}", tuning(tenth), "all of it", tuning(split))


def tuned_queries(bench):
    heading("A query's cost, tuned over untuned at the same k", "set", "k", "one", "a batch")
    splits = [(name, divided(*read(bench.data, name), 0), "sqeuclidean") for name in TEN]
    splits += [(name, split, "cosine") for name, split, _ in embedded(bench.data)]
    for name, split, metric in splits:
        model, ratios = Vicinal(bench, split, metric=metric).tune(), []
        vote = {"k": model.result.defaults["k"], "tie_break": "nearest"}
        one = model.table(split.queries[:1])
        one = one.rows() if isinstance(one, pl.DataFrame) else one.tolist()
        for asked, repeats in ((one, 200), (model.table(split.queries[:2000]), 9)):
            ask = partial(model.client.classify, model.name, asked, **vote)
            calls = (partial(ask, version=version) for version in (2, 1))
            ratios.append(np.divide(*in_turn(*calls, repeats=repeats)))
        line(name, vote["k"], *(f"{ratio:.2f}x" for ratio in ratios))


def tuned_prototypes(bench):
    heading("Test accuracy of 1-NN", "set", "all rows, unscaled", "1% as prototypes, tuned")
    for name in ("optdigits", "pendigits", "satimage", "letter"):
        kept, held = (bench.table(f"{name}.{part}") for part in ("train", "test"))
        (values, labels, categorical), n = arrays(pl.concat([kept, held])), len(kept)
        split = Split(values[:n], labels[:n], values[n:], labels[n:], categorical)
        model = Vicinal(bench, split, scaling="none")
        full = model.accuracy(split)
        model.tune().client.prototypes(model.name, n // 100, into=f"few-{name}")
        model.name = f"few-{name}"
        line(name, f"{full:.2%}", f"{model.accuracy(split):.2%}")
