"""An example of each operation. Together they are one session, about the dataset `demo`.

What changes rows or deletes anything names `docs-example`, which the first example makes.
A JSON body's example is on its model. `tests/contract/session.py` gets the answers from a server.
"""

from typing import Any

from openapi.writer.components import Json, path_parameters
from vicinal.api.plumbing.route import route
from vicinal.files.content import Content

_PATH = {
    "name": "demo",
    "account": "research",
    "tag": "production",
    "number": "1",
    "job_id": "3f9c0d1e5a7b4c2d8e6f0a1b2c3d4e5f",
    "key_id": "8e6f0a1b2c3d4e5f3f9c0d1e5a7b4c2d",
}
_ON_THE_EXAMPLE = {"change_rows", "erase", "index", "get_index"}
_BOX = {"box": "-1,-1,4,4"}
_PARAMETERS: dict[str, Json] = {
    "import_file": {"name": "docs-fruit", "label": "fruit", "dry_run": True},
    "list_datasets": {"limit": 1},
    "list_rows": {"limit": 2},
    "export_dataset": {"format": "csv"},
    "classify_file": {"k": 3},
    "list_jobs": {"limit": 1},
    "list_job_rows": {"sort": "index", "limit": 2},
    "get_voronoi": _BOX,
    "draw_voronoi": _BOX,
    "draw_decisions": _BOX | {"k": 3, "resolution": 64},
    "get_bounds": {"classes": 2, "nn_error": 0.15},
    "list_accounts": {"limit": 1},
}
_FRUIT = "width,height,fruit\n7.1,7.8,apple\n5.9,8.1,lemon\n7.3,7.2,apple\n5.6,8.7,lemon\n"
_FILES = {
    "import_file": _FRUIT,
    "preview_file": _FRUIT,
    "classify_file": "1,1\n3,2\n",
}


def parameters(operation: route) -> Json:
    path = {name: _PATH[name] for name in path_parameters(operation)}
    if "name" in path and _alters(operation):
        path["name"] = "docs-example"
    waiting = {"wait": 30} if operation.status == 202 else {}
    return path | waiting | _PARAMETERS.get(operation.id, {})


def _alters(operation: route) -> bool:
    on_tags_or_grants = len(path_parameters(operation)) > 1
    return operation.method == "DELETE" or on_tags_or_grants or operation.id in _ON_THE_EXAMPLE


def is_placeholder(operation: route, parameter: str) -> bool:
    """Whether the example names something that a new server lacks, or that a person must choose."""
    return parameter in path_parameters(operation) and parameters(operation)[parameter] != "demo"


def body(operation: route) -> Any:
    model = operation.takes["body"]
    if model in (bytes, Content):
        return _FILES[operation.id]
    return model.model_config["json_schema_extra"]["examples"][0]
