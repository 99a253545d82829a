"""Chooses each library's kernels, which must happen before numpy or any peer loads.

Left alone, the older OpenBLAS inside faiss takes a CPU that it does not know for one with only SSE.
With AVX2 set in the environment, the server and the peers are held to those instructions.
"""

import os
from pathlib import Path

from tests.cpus import HASWELL

_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
for _flag, _kernels in (("avx2", "Haswell"), ("avx512bw", "SkylakeX")):
    if _flag in _FLAGS:
        os.environ["OPENBLAS_CORETYPE"] = _kernels

if os.environ.get("AVX2"):
    os.environ.update(
        HASWELL,
        OPENBLAS_CORETYPE="Haswell",
        FAISS_SIMD_LEVEL="AVX2",
        MKL_ENABLE_INSTRUCTIONS="AVX2",  # intelex's products. Its other loops have no switch.
    )
