"""Other libraries' exact search, in this process. Building their indexes is never timed.

Each gets every core, float32 if it is faster so, and no square root or distance that it can skip.
"""

import logging
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import pykdtree.kdtree
import scipy.spatial
import sklearn.neighbors
import sklearnex.neighbors
import threadpoolctl

from vicinal.knn.search import cpu

logging.getLogger("sklearnex").setLevel(logging.ERROR)

# Wider than this, a tree is no use to any peer, and takes long to show it.
_MAX_TREE_COLUMNS = 32


def _faiss(rows, metric):
    kind = {"sqeuclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1}
    index = faiss.IndexFlat(rows.shape[1], kind.get(metric, faiss.METRIC_INNER_PRODUCT))
    index.add(rows.astype(np.float32))
    return np.float32, index.search


def _estimator(module, algorithm, dtype, rows, metric):
    model = module.NearestNeighbors(algorithm=algorithm, p=_power(metric), n_jobs=-1)
    return dtype, partial(model.fit(rows.astype(dtype)).kneighbors, return_distance=False)


def _scipy(rows, metric):
    return np.float64, partial(scipy.spatial.cKDTree(rows).query, p=_power(metric), workers=-1)


def _pykdtree(rows, metric):
    return np.float32, partial(pykdtree.kdtree.KDTree(rows.astype("f")).query, sqr_dists=True)


def _power(metric):
    """Cosine is measured on unit vectors, where it ranks as the Euclidean distance does."""
    return 1 if metric == "manhattan" else 2


def settings():
    """A line for each library that picks its kernels by the CPU."""
    products = "with" if cpu.HAS_BYTE_PRODUCT else "without"
    yield "Vicinal", f"{32 * cpu.WORDS}-bit registers, {products} an int8 dot product"
    yield f"faiss {faiss.__version__}", faiss.get_compile_options().strip()
    for pool in threadpoolctl.threadpool_info():
        told = (pool.get(name) for name in ("prefix", "version", "architecture"))
        threads = f"{pool['num_threads']} threads"
        yield Path(pool["filepath"]).parent.name, ", ".join([*filter(None, told), threads])


def searches(rows, metric, only=None):
    """Each peer's name, the type that it takes queries in, and its `search(queries, k)`."""
    builders = {
        "faiss": _faiss,
        "scikit-learn": partial(_estimator, sklearn.neighbors, "auto", np.float64),
        "intelex brute": partial(_estimator, sklearnex.neighbors, "brute", np.float32),
    }
    if rows.shape[1] <= _MAX_TREE_COLUMNS:
        builders["SciPy"] = _scipy
        if metric != "manhattan":
            builders["intelex kd-tree"] = partial(
                _estimator, sklearnex.neighbors, "kd_tree", np.float32
            )
            builders["pykdtree"] = _pykdtree
    chosen = {name: build for name, build in builders.items() if only in (None, name)}
    return {name: build(rows, metric) for name, build in chosen.items()}
