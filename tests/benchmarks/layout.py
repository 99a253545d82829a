"""The layout beside openTSNE: its time, and how often 1-NN in the plane has a row's label."""

import numpy as np
from scipy.spatial import cKDTree

from tests.benchmarks.approximate import embeddings
from tests.benchmarks.bench import duration, heading, line, once


def _agreement(places, labels):
    nearest = cKDTree(places).query(places, 2)[1]
    others = np.where(nearest[:, 0] == np.arange(len(places)), nearest[:, 1], nearest[:, 0])
    return f"{np.mean(labels[others] == labels):.1%}"


def layout(bench):
    from openTSNE import TSNE

    words, digits = embeddings(bench, "wordnet"), bench.arrays("optdigits.train")
    chosen = np.random.default_rng(0).permutation(len(words["y"]))[:100_000]
    sets = {
        "optdigits": digits,
        "pendigits": bench.arrays("pendigits.train"),
        "MNIST": bench.arrays("mnist10k"),
        "WordNet": (words["X"][chosen], words["y"][chosen]),
    }
    heading("Layout", "rows", "Vicinal", "its 1-NN", "openTSNE", "its 1-NN", "ratio")
    for name, (rows, labels) in sets.items():
        bench.store(rows, labels)
        found = []
        ours = once(lambda: found.append(bench.job("layout")))  # noqa: B023
        places = [(it["x"], it["y"]) for it in bench.api.job_rows(found[0], limit=10_000)]
        theirs = once(lambda: found.append(TSNE(n_jobs=-1, random_state=0).fit(rows)))  # noqa: B023
        line(
            "{}, {:,} × {}".format(name, *rows.shape),
            *(duration(ours), _agreement(np.array(places), labels)),
            *(duration(theirs), _agreement(np.array(found[1]), labels)),
            f"{theirs / ours:.1f}x",
        )
