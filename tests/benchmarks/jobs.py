"""Jobs and geometry over HTTP, against peers in this process."""

import numpy as np
from imblearn.under_sampling import CondensedNearestNeighbour, EditedNearestNeighbours
from scipy.spatial import Voronoi
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from tests.benchmarks.approximate import embeddings
from tests.benchmarks.bench import best, compare, comparisons, duration, heading, line, once


def jobs(bench):
    comparisons("Jobs and geometry")
    wilson = EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode", n_jobs=-1)
    hart = CondensedNearestNeighbour(sampling_strategy="all", random_state=0)
    ks = list(range(1, 32, 2))
    grid = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": ks}, cv=5)
    _race(bench, "Wilson", "letter", "edit", {}, "imbalanced-learn", wilson.fit_resample)
    _race(bench, "Wilson", "shuttle", "edit", {}, "imbalanced-learn", wilson.fit_resample)
    _race(bench, "Hart", "satimage", "condense", {}, "imbalanced-learn", hart.fit_resample)
    _race(bench, "Hart", "letter", "condense", {}, "imbalanced-learn", hart.fit_resample)
    _race(bench, "evaluate 16 k", "letter", "evaluate", {"ks": ks}, "`GridSearchCV`", grid.fit)

    rows = np.random.default_rng(0).random((100_000, 2))
    bench.store(rows, (rows[:, 0] > rows[:, 1]).astype(int))
    ours = best(lambda: bench.api.get("/v1/datasets/bench/voronoi").raise_for_status())
    compare("cells of 100,000 rows", ours, "SciPy's bare `Voronoi`", best(lambda: Voronoi(rows)))


def _race(bench, case, name, kind, request, peer, work):
    rows, labels = bench.arrays(f"{name}.train")
    bench.store(rows, labels)
    ours = best(lambda: bench.job(kind, **request), 10)
    # Among many small searches, threads can cost a peer far more than they save.
    with threadpool_limits(1):
        alone = best(lambda: work(rows, labels))
    compare(f"{case} on {name}", ours, peer, min(alone, best(lambda: work(rows, labels))))


def wide_jobs(bench):
    comparisons("Reducing WordNet's embeddings")
    arrays = embeddings(bench, "wordnet")
    bench.store(arrays["X"], arrays["y"])
    bench.post("classify", json={"queries": arrays["X"][:1].tolist()})
    audit, size = once(lambda: bench.job("audit")), len(arrays["y"]) // 50
    compare("Hart", once(lambda: bench.job("condense")), "the exact audit", audit)
    compare("2% as prototypes", once(lambda: bench.job("prototypes", size=size)), "the same", audit)


GROWING = {
    "hart": ("condense", {}),
    "fcnn": ("condense", {"method": "fcnn"}),
    "hart, pruned": ("condense", {"prune": True}),
    "boundary": ("condense", {"method": "boundary"}),
    **{
        method: ("edit", {"method": method})
        for method in ("wilson", "repeated", "all_knn", "tomek")
    },
    **{kind: (kind, {}) for kind in ("cell-errors", "evaluate", "audit")},
}


def growth(bench):
    heading("Three columns, 10% of labels flipped", "job", "100k rows", "1M rows", "growth")
    times = {name: [] for name in GROWING}
    for n_rows in (100_000, 1_000_000):
        rng = np.random.default_rng(0)
        rows = rng.standard_normal((n_rows, 3))
        bench.store(rows, ((rows[:, 0] > 0) ^ (rng.random(n_rows) < 0.1)).astype(int))
        for name, (kind, request) in GROWING.items():
            times[name].append(best(lambda: bench.job(kind, **request), 2))  # noqa: B023
    for name, (small, large) in times.items():
        line(name, duration(small), duration(large), f"{large / small:.1f}x")
