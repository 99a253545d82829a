"""What `forking.py` imports once for all its processes. It must start no thread."""

import uvicorn.lifespan.on
import uvicorn.loops.uvloop
import uvicorn.protocols.http.httptools_impl  # noqa: F401

import vicinal.app
import vicinal.cli
import vicinal.maintenance  # noqa: F401
