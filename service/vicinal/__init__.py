"""Exact, fast nearest-neighbor classification as a REST service, and its Python client."""

from importlib import import_module
from typing import TYPE_CHECKING

from vicinal.errors import (
    Conflict,
    Corrupted,
    Fault,
    Forbidden,
    Invalid,
    MethodNotAllowed,
    NotFound,
    Stale,
    StorageFull,
    Throttled,
    TooLarge,
    Unauthenticated,
    Unavailable,
    Unreadable,
    VicinalError,
)

if TYPE_CHECKING:
    from vicinal.client.client import Client
    from vicinal.client.errors import JobFailed, Unreachable
    from vicinal.client.estimator import VicinalClassifier as VicinalClassifier

# `VicinalClassifier` is left out, so that `import *` works without scikit-learn.
__all__ = [
    "Client",
    "Conflict",
    "Corrupted",
    "Fault",
    "Forbidden",
    "Invalid",
    "JobFailed",
    "MethodNotAllowed",
    "NotFound",
    "Stale",
    "StorageFull",
    "Throttled",
    "TooLarge",
    "Unauthenticated",
    "Unavailable",
    "Unreachable",
    "Unreadable",
    "VicinalError",
]

# Every command and the server import this package, and should not pay for the client.
_LAZY = {
    "Client": "client",
    "JobFailed": "errors",
    "Unreachable": "errors",
    "VicinalClassifier": "estimator",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'vicinal' has no attribute {name!r}")
        return getattr(import_module(f"vicinal.client.{_LAZY[name]}"), name)
