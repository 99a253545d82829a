"""How kernels are compiled: from their annotations, on import, so no request waits for numba.

A kernel gets exactly the types that it declares. Arrays are C-ordered, and read-only unless they
are marked `Out`. A `NamedTuple` of such fields is one argument, and `Out` on it marks them all.
"""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray
from platformdirs import user_cache_path

from vicinal.knn.kernel_cache import KernelCache

Vector = Annotated[NDArray[np.float64], "float64", 1]
Matrix = Annotated[NDArray[np.float64], "float64", 2]
Singles = Annotated[NDArray[np.float32], "float32", 2]
Values = Matrix | Singles  # as the user gave them; not for a kernel, which takes one type
SingleVector = Annotated[NDArray[np.float32], "float32", 1]
SingleCube = Annotated[NDArray[np.float32], "float32", 3]
Cube = Annotated[NDArray[np.float64], "float64", 3]
Ints = Annotated[NDArray[np.int32], "int32", 1]
Longs = Annotated[NDArray[np.int64], "int64", 1]
IntMatrix = Annotated[NDArray[np.int32], "int32", 2]
IntCube = Annotated[NDArray[np.int32], "int32", 3]
Mask = Annotated[NDArray[np.bool_], "boolean", 1]
type Out[Written] = Written

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_OPTIONS = {"nogil": True, "error_model": "numpy"}


@cache
def digest_of(package: Path) -> str:
    """Of the text that a package's kernels are made from: its own, and that of `search`."""
    here = Path(__file__)
    sources = sorted({here, *package.glob("*.py"), *here.with_name("search").glob("*.py")})
    return sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]


def _numba_type(hint: Any, writable: bool) -> Any:
    if get_origin(hint) is Out:
        return _numba_type(get_args(hint)[0], writable=True)
    if hint in _SCALARS:
        return _SCALARS[hint]
    if hasattr(hint, "_fields"):
        return types.BaseTuple.from_types(_argument_types(hint, writable), hint)
    _, dtype, n_axes = get_args(hint)
    return types.Array(getattr(types, dtype), n_axes, "C", readonly=not writable)


def _argument_types(annotated: Any, writable: bool = False) -> tuple[Any, ...]:
    hints = get_type_hints(annotated, include_extras=True)
    return tuple(_numba_type(hint, writable) for name, hint in hints.items() if name != "return")


def _compile[Function: Callable[..., Any]](function: Function, allocates: bool) -> Function:
    folder = Path(numba.config.CACHE_DIR or user_cache_path("vicinal"))
    compiled = numba.njit(_nrt=allocates, **_OPTIONS)(function)
    package = Path(function.__code__.co_filename).parent
    compiled._cache = KernelCache(function, folder / digest_of(package))
    compiled.compile(_argument_types(function))
    compiled.disable_compile()
    return cast(Function, compiled)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that works in its caller's buffers, and so counts no references."""
    return _compile(function, allocates=False)


def allocating_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that makes arrays of its own."""
    return _compile(function, allocates=True)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a step of a kernel into each place that calls it. It makes and returns no arrays."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}
    return cast(Function, numba.njit(forceinline=True, _nrt=False, **options)(function))


@inline
def unsigned(index: int) -> int:
    """Spares an index the check for being negative."""
    return np.uint32(index)  # type: ignore[return-value]


def frozen[Array: NDArray[Any]](array: Array) -> Array:
    """A read-only view, as a tuple's field must be unless it is marked `Out`."""
    view = array.view()
    view.flags.writeable = False
    return view
