"""ScaNN, which builds when it is first asked, and then answers each pickled `(k, breadth)`.

It is for unit vectors, which the product ranks as the distance does.
"""

import os
import pickle
import sys

import numpy as np
import scann


def answer(message):
    """Returns the next question."""
    sys.stdout.buffer.write(pickle.dumps(message))
    sys.stdout.flush()
    return pickle.load(sys.stdin.buffer) if sys.stdin.buffer.peek() else sys.exit()


with np.load(sys.argv[1]) as arrays:
    rows, queries, n_threads = arrays["X"], arrays["Q"], len(os.sched_getaffinity(0))
answer("ready")

builder = scann.scann_ops_pybind.builder(rows, 10, "dot_product")
builder.set_n_training_threads(n_threads)
n_leaves = int(4 * len(rows) ** 0.5)
builder.tree(n_leaves, 10, 100_000, soar_lambda=1.5, overretrieve_factor=2, spherical=True)
index = builder.score_ah(2, anisotropic_quantization_threshold=0.2).reorder(40).build()
index.set_num_threads(n_threads)

k, breadth = answer("built")
while True:
    k, breadth = answer(index.search_batched_parallel(queries, k, leaves_to_search=breadth)[0])
