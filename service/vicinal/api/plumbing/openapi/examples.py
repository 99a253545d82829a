"""An example of each operation. Together they are one session, about the dataset `six`.

A JSON body's example is on its model. The answers are a live server's, kept in `answers.json` by
`python -m tests.contract.session`.
"""

import json
from functools import cache
from importlib.resources import files
from typing import Any

from vicinal.api.plumbing.openapi.components import Json
from vicinal.api.plumbing.operation import PATH_PARAMETERS, Operation

_BOX = {"box": "-1,-1,4,4"}
_PARAMETERS: dict[str, Json] = {
    "import_file": {"name": "fruit", "label": "fruit"},
    "delete_dataset": {"name": "fruit"},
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
    "import_file": "width,height,fruit\n7.1,7.3,apple\n7.6,7.5,apple\n6,8.4,lemon\n5.9,8.1,lemon\n",
    "classify_file": "1,1\n3,2\n",
}


def parameters(operation: Operation) -> Json:
    path = {name: PATH_PARAMETERS[name][2] for name in operation.path_parameters}
    waiting = {"wait": 30} if operation.status == 202 else {}
    return path | waiting | _PARAMETERS.get(operation.id, {})


def body(operation: Operation) -> Any:
    model = operation.takes["body"]
    if model is bytes:
        return _FILES[operation.id]
    return model.model_config["json_schema_extra"]["examples"][0]


def answer(operation: Operation) -> Json:
    """By media type. Pictures and metrics are too long to show."""
    return _answers().get(operation.id, {})


@cache
def _answers() -> dict[str, Json]:
    return dict(json.loads(files(__package__).joinpath("answers.json").read_bytes()))
