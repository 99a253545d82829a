"""Chooses OpenBLAS's kernels, which must happen before numpy or any peer loads it.

Left alone, the older copy inside faiss takes a CPU that it does not know for one with only SSE.
"""

import os
from pathlib import Path

_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
for _flag, _kernels in (("avx2", "Haswell"), ("avx512bw", "SkylakeX")):
    if _flag in _FLAGS:
        os.environ["OPENBLAS_CORETYPE"] = _kernels
