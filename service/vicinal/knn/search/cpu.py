"""What the CPU that the kernels are compiled for can do."""

from numba.core.registry import cpu_target

_FEATURES = set(cpu_target.target_context.codegen().magic_tuple()[2].split(","))

# The int32 in one register: under AVX-512, under AVX2, and under SSE or ARM's NEON.
WORDS = 16 if "+avx512bw" in _FEATURES else 8 if "+avx2" in _FEATURES else 4
LINE_WORDS = 16  # in a line of the cache
HAS_VNNI = {16: "+avx512vnni", 8: "+avxvnni"}.get(WORDS) in _FEATURES
HAS_ARM_DOT = "+dotprod" in _FEATURES
HAS_BYTE_PRODUCT = HAS_VNNI or HAS_ARM_DOT
