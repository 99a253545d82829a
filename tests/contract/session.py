"""The document's examples, sent in order to a live server. Run this to write the document."""

import json
import re
import tempfile

import httpx

from openapi.writer.document import write_document
from tests.api.caller import OPENAPI, document
from tests.processes import Server

# Keys are listed by their random ids, so that is done while there is only one.
_FIRST = ["list_keys", "create_account", "create_dataset"]
_LAST = [
    *("set_tag", "get_tag", "set_grant", "list_grants", "change_rows", "list_versions"),
    *(
        "tune",
        "delete_index",
        "delete_tag",
        "delete_version",
        "delete_grant",
        "revoke_key",
        "delete_job",
        "delete_dataset",
        "delete_account",
    ),
]
# The server chooses these, so the examples' own values name nothing.
_MADE_BY = {"job_id": "cell_errors", "key_id": "create_key"}
# What differs from one session to the next, and what stands in for it.
_VARYING = {
    r'(?<=")[0-9a-f]{32}(?=")': "3f9c0d1e5a7b4c2d8e6f0a1b2c3d4e5f",
    r"vk_[0-9a-f]+": "vk_…",
    r'(?<!"expires_at": ")\d{4}-\d\d-\d\dT[\d:.]+Z': "2027-01-01T12:00:00Z",
    r'(?<="next_cursor": ")[^"]+': "…",
    r'(?<="storage_bytes": {"used": )\d+': "4096",
}


def operations(described=None):
    """The document's operations by id, each with its method and path."""
    return {
        operation["operationId"]: operation | {"method": method, "path": path}
        for path, methods in (described or document())["paths"].items()
        for method, operation in methods.items()
    }


def send_example(api, operation, **path):
    def examples(place):
        given = [each for each in operation["parameters"] if each["in"] == place]
        return {each["name"]: each["example"] for each in given if "example" in each}

    body = {}
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        body = {"json" if media_type == "application/json" else "content": content["example"]}
    url = operation["path"].format_map(examples("path") | path)
    return api.request(operation["method"], url, params=examples("query"), **body)


def make_demo(api, known):
    """With six rows, so that the answers are short."""
    example = known["create_dataset"]["requestBody"]["content"]["application/json"]["example"]
    api.post("/v1/datasets", json=example | {"name": "demo"}).raise_for_status()


def play(server):
    """The response to each operation's example, on a server that nobody has used."""
    known, responses = operations(json.loads(write_document({}))), {}
    _, key = server.new_account("me", admin=True)
    headers = {"Authorization": f"Bearer {key}"}
    with httpx.Client(base_url=server.url, headers=headers, timeout=120) as api:
        make_demo(api, known)
        for name in [*_FIRST, *(each for each in known if each not in _FIRST + _LAST), *_LAST]:
            if name == "tune":  # It needs more rows than the other examples should show.
                more = {"rows": [[row, row] for row in range(6)], "labels": list("AAABBB")}
                api.post("/v1/datasets/demo/changes", json={"append": more}).raise_for_status()
            made = {
                parameter: responses[maker].json()["id"]
                for parameter, maker in _MADE_BY.items()
                if parameter in known[name]["path"]
            }
            responses[name] = response = send_example(api, known[name], **made)
            assert response.is_success, f"{name}: {response.text}"
    return responses


def shown(response):
    """An answer as the document shows it, by media type."""
    media_type = response.headers.get("content-type", "").partition(";")[0]
    if media_type == "text/csv":
        return {media_type: re.sub(r"\d\.\d{7,}", lambda it: str(_short(it[0])), response.text)}
    if media_type != "application/json" or not response.content:
        return {}
    text = json.dumps(response.json())
    for pattern, stand_in in _VARYING.items():
        text = re.sub(pattern, stand_in, text)
    return {media_type: json.loads(text, parse_float=_short)}


def _short(number):
    return round(float(number), 6)


def document_with(responses):
    return write_document({name: shown(response) for name, response in responses.items()})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(f"sqlite:///{folder}/db") as server:
        OPENAPI.write_bytes(document_with(play(server)))
