"""The pages that need no key: the explorer and the API reference."""

from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from blake3 import blake3
from litestar import Request, Response, route
from litestar.types import ControllerRouterHandler

from vicinal.api.plumbing.replies import SVG

_EXPLORER = Path(__file__).parents[1] / "explorer"
_SWAGGER_FILES = ("swagger-ui-bundle.js", "swagger-ui.css")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": SVG}

_OWN_FILES_ONLY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# Pictures need the key, so they are fetched and shown as blobs.
_EXPLORER_POLICY = f"{_OWN_FILES_ONLY}; img-src 'self' blob:; require-trusted-types-for 'script'"
_REFERENCE_POLICY = f"{_OWN_FILES_ONLY}; img-src 'self' blob: data:"


@dataclass(frozen=True)
class _Asset:
    file: Path
    policy: str = _EXPLORER_POLICY


def _assets() -> dict[str, _Asset]:
    """Every file by its URL. No request's path ever reaches the file system."""
    swagger = Path(str(distribution("swagger-ui-py").locate_file("swagger_ui/static")))
    parts = (file for file in _EXPLORER.rglob("*") if file.suffix in (".css", ".js", ".svg"))
    return {
        "/": _Asset(_EXPLORER / "index.html"),
        "/docs": _Asset(_EXPLORER / "reference.html", _REFERENCE_POLICY),
        **{f"/docs/{name}": _Asset(swagger / name) for name in _SWAGGER_FILES},
        **{f"/explorer/{file.relative_to(_EXPLORER).as_posix()}": _Asset(file) for file in parts},
    }


def _handler(url: str, asset: _Asset) -> ControllerRouterHandler:
    @route(url, http_method=["GET", "HEAD"], sync_to_thread=True)
    def serve(request: Request[Any, Any, Any]) -> Response[bytes]:
        content, etag = _read(asset.file)
        # Browsers ask again each time, so an upgrade never mixes old modules with new.
        headers = {
            "Cache-Control": "no-cache",
            "ETag": etag,
            "Content-Security-Policy": asset.policy,
        }
        if request.headers.get("If-None-Match") == etag:
            return Response(b"", status_code=304, headers=headers)
        return Response(content, media_type=_MEDIA_TYPES[asset.file.suffix], headers=headers)

    return serve


def _read(file: Path) -> tuple[bytes, str]:
    content = file.read_bytes()
    return content, f'"{blake3(content).hexdigest(16)}"'


HANDLERS = [_handler(url, asset) for url, asset in _assets().items()]
