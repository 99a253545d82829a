"""What needs no key and is a file: the explorer, the API reference and the OpenAPI document."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from blake3 import blake3
from litestar import Request, Response, route

from vicinal.api.plumbing.replies import JSON, SVG

_PACKAGE = Path(__file__).parents[1]
_EXPLORER = _PACKAGE / "explorer"
_SWAGGER = Path(str(distribution("swagger-ui-py").locate_file("swagger_ui/static")))
_IN_WHEEL, _IN_CHECKOUT = _PACKAGE / "openapi.json", _PACKAGE.parents[1] / "openapi/openapi.json"
_PARTS = {".css": "text/css", ".js": "text/javascript", ".svg": SVG}
_MEDIA_TYPES = _PARTS | {".html": "text/html", ".json": JSON}

# Every file by its URL. No request's path ever reaches the file system.
_FILES = {
    "/": _EXPLORER / "index.html",
    "/docs": _EXPLORER / "reference.html",
    "/openapi.json": _IN_WHEEL if _IN_WHEEL.exists() else _IN_CHECKOUT,
    **{f"/docs/{name}": _SWAGGER / name for name in ("swagger-ui-bundle.js", "swagger-ui.css")},
    **{
        f"/{file.relative_to(_PACKAGE).as_posix()}": file
        for file in _EXPLORER.rglob("*")
        if file.suffix in _PARTS
    },
}

_OWN_FILES_ONLY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# Pictures need the key, so they are fetched and shown as blobs.
_EXPLORER_POLICY = f"{_OWN_FILES_ONLY}; img-src 'self' blob:; require-trusted-types-for 'script'"
_REFERENCE_POLICY = f"{_OWN_FILES_ONLY}; img-src 'self' blob: data:"


@cache
def _content_of(path: str) -> tuple[bytes, str]:
    """With its ETag. Kept, so that a request without a key costs next to nothing."""
    content = _FILES[path].read_bytes()
    return content, f'"{blake3(content).hexdigest(16)}"'


@route(list(_FILES), http_method=["GET", "HEAD"])
async def serve_file(request: Request[Any, Any, Any]) -> Response[bytes]:
    path = request.scope["path"]
    if path == "/docs" and request.scope["raw_path"].endswith(b"/"):
        # The page's links are relative, to suit any path prefix, so it has only one address.
        return Response(b"", status_code=308, headers={"Location": "../docs"})
    content, etag = _content_of(path)
    # Browsers ask again each time, so an upgrade never mixes old modules with new. They would ask
    # for the icon at each change of the address, which is at each key in a field.
    headers = {
        "Cache-Control": "max-age=86400" if path.endswith(".svg") else "no-cache",
        "ETag": etag,
        "Content-Security-Policy": _REFERENCE_POLICY if path == "/docs" else _EXPLORER_POLICY,
    }
    if request.headers.get("If-None-Match") == headers["ETag"]:
        return Response(b"", status_code=304, headers=headers)
    return Response(content, media_type=_MEDIA_TYPES[_FILES[path].suffix], headers=headers)
