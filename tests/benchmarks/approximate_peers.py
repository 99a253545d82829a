"""Other libraries' approximate search. Each builder returns `search(queries, k, breadth)`."""

import os

import faiss
import rabitqlib
import scann

N_THREADS = len(os.sched_getaffinity(0))


def symphony(rows):
    index = rabitqlib.SymqgIndex(rows.shape[1], seed=0)
    index.add(rows, num_threads=N_THREADS)
    return lambda queries, k, breadth: index.search(queries, k, breadth, num_threads=N_THREADS)[0]


def hnsw(rows):
    index = faiss.IndexHNSWFlat(rows.shape[1], 16)
    index.add(rows)

    def search(queries, k, breadth):
        index.hnsw.efSearch = breadth
        return index.search(queries, k)[1]

    return search


def soar(rows):
    """For unit vectors, which the product ranks as the distance does."""
    builder = scann.scann_ops_pybind.builder(rows, 10, "dot_product")
    builder.set_n_training_threads(N_THREADS)
    n_leaves = int(4 * len(rows) ** 0.5)
    builder.tree(n_leaves, 10, 100_000, soar_lambda=1.5, overretrieve_factor=2, spherical=True)
    index = builder.score_ah(2, anisotropic_quantization_threshold=0.2).reorder(40).build()
    index.set_num_threads(N_THREADS)

    def search(queries, k, breadth):
        return index.search_batched_parallel(queries, k, leaves_to_search=breadth)[0]

    return search


BUILDERS = {"SymphonyQG": symphony, "faiss HNSW": hnsw, "ScaNN": soar}
