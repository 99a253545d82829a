"""A whole `classify-file` call against the fastest peer's bare search."""

from io import BytesIO

import numpy as np
import polars as pl

from tests.api.caller import npy
from tests.benchmarks import peers
from tests.benchmarks.bench import best, duration, heading, line, once

_PEER_SECONDS = 0.25
_MAX_QUERIES = 1_500_000
KS = (1, 5, 9, 101)


def _fastest(searches, queries, k):
    """Grow the batch until the fastest peer needs long enough, dropping the hopeless on the way."""
    n_queries = 256
    while True:
        batch = np.resize(queries, (n_queries, queries.shape[1]))
        times = {}
        for name, (dtype, search) in searches.items():
            typed = batch.astype(dtype)
            times[name] = once(lambda: search(typed, k))  # noqa: B023
        least = min(times.values())
        searches = {name: searches[name] for name in times if times[name] < 3 * least + 0.03}
        if least >= _PEER_SECONDS or n_queries == _MAX_QUERIES:
            break
        n_queries = min(int(n_queries * np.clip(1.3 * _PEER_SECONDS / least, 1.3, 8)), _MAX_QUERIES)
    finals = {}
    for name, (dtype, search) in searches.items():
        if times[name] < 1.5 * least:
            typed = batch.astype(dtype)
            finals[name] = min(times[name], best(lambda: search(typed, k), 2))  # noqa: B023
    winner = min(finals, key=finals.get)
    return batch, winner, finals[winner]


def race(bench, case, rows, queries, metric="sqeuclidean", ks=KS, only=None, encode=None):
    """One line of the table. `encode` makes the query file for a dataset that is stored already."""
    if not encode:
        bench.store(rows, metric=metric)
    searches, cells = peers.searches(rows, metric, only), []
    for k in ks:
        batch, peer, theirs = _fastest(searches, queries, k)
        body = encode(len(batch)) if encode else npy(batch)
        ours = best(lambda: bench.post(f"classify-file?k={k}&answer=arrow", content=body), 4)  # noqa: B023
        cells.append(f"**{theirs / ours:.1f}x** {peer} ({len(batch):,} in {duration(ours)})")
    line(case, f"{len(rows):,} × {rows.shape[1]}", *cells)


def _heading(title, ks=KS):
    heading("Kernels", "library", "runs on")
    for setting in peers.settings():
        line(*setting)
    heading(title, "data", "rows × columns", *(f"k = {k}" for k in ks))


def _split(values, n_rows):
    return values[:n_rows], values[n_rows:]


def _drawn(make, n_rows, n_columns):
    n_queries = max(20_000, _MAX_QUERIES * 3 // n_columns**2)
    return _split(make(np.random.default_rng(0), (n_rows + n_queries, n_columns)), n_rows)


def normal(rng, shape):
    return rng.standard_normal(shape)


def clusters(rng, shape):
    return 2 * rng.standard_normal((100, shape[1]))[rng.integers(100, size=shape[0])] + normal(
        rng, shape
    )


def embeddings(rng, shape):
    """Unit vectors around many topics, with most of their spread in a few directions."""
    latent = clusters(rng, (shape[0], 48)) / np.sqrt(np.arange(1, 49))
    vectors = latent @ rng.standard_normal((48, shape[1])) + normal(rng, shape)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


SHAPES = [
    *[(20_000, 2), (1_000_000, 2), (50_000, 3), (1_000_000, 3), (20_000, 4), (500_000, 4)],
    *[(100_000, 5), (20_000, 8), (200_000, 8), (20_000, 16), (500_000, 16), (200_000, 32)],
    *[(100_000, 64), (200_000, 128), (100_000, 384), (60_000, 784), (20_000, 1536)],
]


def widths(bench):
    _heading("Normal noise, by width")
    for shape in SHAPES:
        race(bench, "normal", *_drawn(normal, *shape))


def kinds(bench):
    _heading("Real and structured data")
    for name in ("letter", "shuttle", "usps"):
        race(bench, name, bench.arrays(f"{name}.train")[0], bench.arrays(f"{name}.test")[0])
    race(
        bench,
        "skin",
        *_split(np.random.default_rng(0).permutation(bench.arrays("skin")[0]), 200_000),
    )
    race(bench, "MNIST", bench.arrays("mnist10k")[0], bench.arrays("mnist5k")[0])
    _table(bench, "adult, mixed", bench.table("adult.train"), bench.table("adult.test"))
    for shape in [(500_000, 10), (200_000, 48)]:
        race(bench, "clusters", *_drawn(clusters, *shape))
    for shape in [(100_000, 384), (30_000, 1536)]:
        race(bench, "embeddings, cosine", *_drawn(embeddings, *shape), metric="cosine")
    for shape in [(500_000, 3), (100_000, 16), (50_000, 256)]:
        race(bench, "normal, manhattan", *_drawn(normal, *shape), metric="manhattan")


def _table(bench, case, train, test, **options):
    """The peers get it scaled and one-hot encoded, with the same distances."""
    bench.api.delete("/v1/datasets/bench")
    bench.api.upload("bench", train.write_csv().encode(), scaling="standard")
    both, test = pl.concat([train, test]).drop("label"), test.drop("label")
    encoded = np.hstack(
        [
            column.to_numpy()[:, None] / column[: len(train)].std(ddof=0)
            if column.dtype.is_numeric()
            else column.to_dummies().to_numpy() * 0.5**0.5
            for column in both
        ]
    )

    def parquet(n_queries):
        test[np.arange(n_queries) % len(test)].write_parquet(buffer := BytesIO())
        return buffer.getvalue()

    race(bench, case, *_split(np.ascontiguousarray(encoded), len(train)), encode=parquet, **options)


def small(bench):
    for only in (None, "scikit-learn"):
        _heading(f"Small sets, against {only or 'the fastest peer'}", ks := (1, 9))
        for name in ("pendigits", "satimage", "optdigits"):
            rows, queries = (bench.arrays(f"{name}.{part}")[0] for part in ("train", "test"))
            race(bench, name, rows, queries, ks=ks, only=only)
        for name in ("spambase", "ring", "magic", "german", "chess", "splice"):
            table = bench.table(name).sample(fraction=1, shuffle=True, seed=0)
            _table(bench, name, *_split(table, len(table) * 7 // 10), ks=ks, only=only)
        for shape in [(300, 8), (300, 64), (3000, 32), (5000, 128), (1000, 384)]:
            race(bench, "clusters", *_drawn(clusters, *shape), ks=ks, only=only)


def _outliers(rng, shape):
    return normal(rng, shape) * np.where(rng.random((shape[0], 1)) < 0.01, 1e6, 1)


def _sorted(rng, shape):
    """Rows come ever nearer to the queries, which lie near the origin."""
    values = normal(rng, shape)
    return values[np.argsort(-np.linalg.norm(values, axis=1))]


HARD = {
    "uniform noise": lambda rng, shape: rng.random(shape),
    "one huge column": lambda rng, shape: normal(rng, shape) * [1e6, *[1] * (shape[1] - 1)],
    "far outliers": _outliers,
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape),
    "mostly duplicates": lambda rng, shape: normal(rng, shape)[rng.integers(50, size=shape[0])],
    "sorted by distance": _sorted,
}


def hard(bench):
    _heading("Data that defeats filters and trees, against scikit-learn", ks=(5, 101))
    for case, make in HARD.items():
        for n_columns in (4, 16, 128):
            race(bench, case, *_drawn(make, 100_000, n_columns), ks=(5, 101), only="scikit-learn")
