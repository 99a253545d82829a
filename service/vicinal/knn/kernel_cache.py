"""Compiled kernels on disk.

numba's own cache is passed over in a folder that cannot be written, and runs whatever a damaged
file holds. This one is read wherever it is, and a file that fails its checksum is made again.
An image can bring its kernels in the environment's `kernels` folder, which is looked in first.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from numba.core import caching, serialize

_CHECKSUM_BYTES = sha256().digest_size


class _Results(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """numba's way from a compiled function to bytes and back, without its search for a folder."""

    def __init__(self) -> None:
        pass


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self._name, self._folder = f"{function.__module__}.{function.__qualname__}", folder

    def _path(self, codegen: Any) -> Path:
        made_by = (sys.implementation.cache_tag, numba.__version__, int(numba.config.OPT))
        variant = sha256(repr((made_by, codegen.magic_tuple())).encode()).hexdigest()[:16]
        return self._folder / f"{self._name}.{variant}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        own = self._path(context.codegen())
        for path in (Path(sys.prefix, "kernels", *own.parts[-2:]), own):
            with suppress(OSError):
                content = path.read_bytes()
                checksum, body = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == sha256(body).digest():
                    return _Results().rebuild(context, pickle.loads(body))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        """Processes that start together each write a whole file, and the last one stays."""
        if result.library.has_dynamic_globals:
            raise TypeError(f"{self._name} holds an address, and so cannot be cached.")
        body, path = serialize.dumps(_Results().reduce(result)), self._path(result.codegen)
        partial = path.with_name(uuid4().hex)
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(sha256(body).digest() + body)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
