"""An example of each operation. Together they are one session, about the dataset `six`.

A JSON body's example is on its model. `tests/contract/session.py` gets the answers from a server.
"""

from typing import Any

from openapi.writer.components import Json, path_parameters
from vicinal.api.plumbing.route import route
from vicinal.files.content import Content

_PATH = {
    "name": "six",
    "account": "research",
    "tag": "production",
    "number": "1",
    "job_id": "3f9c0d1e5a7b4c2d8e6f0a1b2c3d4e5f",
    "key_id": "8e6f0a1b2c3d4e5f3f9c0d1e5a7b4c2d",
}
_BOX = {"box": "-1,-1,4,4"}
_PARAMETERS: dict[str, Json] = {
    "import_file": {"name": "fruit", "label": "fruit"},
    "delete_dataset": {"name": "fruit"},
    "tune": {"name": "fruit"},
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
    "list_keys": {"account": "research"},
}
_FILES = {
    "import_file": "width,height,fruit\n"
    + "".join(f"7.{at},7.{9 - at},apple\n5.{9 - at},8.{at},lemon\n" for at in range(5)),
    "classify_file": "1,1\n3,2\n",
}


def parameters(operation: route) -> Json:
    path = {name: _PATH[name] for name in path_parameters(operation)}
    waiting = {"wait": 30} if operation.status == 202 else {}
    return path | waiting | _PARAMETERS.get(operation.id, {})


def body(operation: route) -> Any:
    model = operation.takes["body"]
    if model in (bytes, Content):
        return _FILES[operation.id]
    return model.model_config["json_schema_extra"]["examples"][0]
