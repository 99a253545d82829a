"""Compiled kernels on disk, as containers have them."""

import numba
import pytest

from vicinal.knn.kernel_cache import KernelCache


def double(number):
    return 2 * number


def was_compiled(folder):
    """By a process that starts with this cache."""
    kernel = numba.njit(double)
    kernel._cache = KernelCache(double, folder / "digest")
    assert kernel(21) == 42
    return bool(kernel.stats.cache_misses)


@pytest.mark.parametrize(
    "damage", [lambda it: b"", lambda it: it[:-99], lambda it: it[:999] + b"\xff\xfe" + it[1001:]]
)
def test_a_damaged_file_is_made_again(tmp_path, damage):
    assert [was_compiled(tmp_path), was_compiled(tmp_path)] == [True, False]
    (file,) = tmp_path.glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert [was_compiled(tmp_path), was_compiled(tmp_path)] == [True, False]


def test_an_image_brings_its_kernels_and_needs_nowhere_to_write(tmp_path, monkeypatch):
    (nowhere := tmp_path / "a file").touch()
    assert was_compiled(nowhere)
    assert was_compiled(tmp_path / "kernels")
    monkeypatch.setattr("sys.prefix", str(tmp_path))
    assert not was_compiled(nowhere)
