"""Writing a file whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path

FilePath = str | os.PathLike[str]


def save(chunks: Iterable[bytes], path: FilePath) -> None:
    path = Path(path)
    if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return
    path = path.resolve()
    path.parent.stat()  # If the folder is missing, the error should name it.
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            file.writelines(chunks)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
