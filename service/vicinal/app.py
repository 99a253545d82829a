"""The only wiring: settings in, an ASGI application out."""

import asyncio
import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from litestar import Litestar
from litestar.config.cors import CORSConfig
from litestar.datastructures import State
from litestar.types import ASGIApp

from vicinal import logs
from vicinal.api.classifying import classify
from vicinal.api.pages import serve_file
from vicinal.api.plumbing.call import AppState
from vicinal.api.plumbing.observing import observed
from vicinal.api.plumbing.replies import problem
from vicinal.api.plumbing.shortcut import with_shortcut
from vicinal.api.routes import router
from vicinal.jobs.worker import Worker
from vicinal.service import Service
from vicinal.settings import Settings

# A small request changes threads a few times, and waits this long for the GIL at each.
_GIL_SECONDS = 0.001
_EXPOSED_HEADERS = ["ETag", "Location", "Retry-After", "X-Request-ID", "Vicinal-Version"]


def create_app(settings: Settings) -> ASGIApp:
    """The database must be migrated. Importing this module has compiled the kernels."""
    shared = AppState(Service(settings))

    @asynccontextmanager
    async def lifespan(app: Litestar) -> AsyncIterator[None]:
        worker = await asyncio.to_thread(Worker, shared.service) if settings.run_jobs else None
        yield
        if worker:
            await asyncio.to_thread(worker.stop)
        shared.keys.close()
        shared.service.close()

    cors = CORSConfig(allow_origins=settings.cors_origins, expose_headers=_EXPOSED_HEADERS)
    app = Litestar(
        [router(), serve_file],
        state=State({"shared": shared}),
        exception_handlers={Exception: problem},
        cors_config=cors if settings.cors_origins else None,
        lifespan=[lifespan],
        openapi_config=None,
        logging_config=None,
    )
    return observed(with_shortcut(app, classify), shared.metrics)


def from_environment() -> ASGIApp:
    """What each process of `vicinal serve` runs."""
    settings = Settings()
    logs.configure(settings.log_level)
    sys.setswitchinterval(_GIL_SECONDS)
    app = create_app(settings)
    gc.freeze()  # Or each full collection would walk all that the libraries made.
    return app
