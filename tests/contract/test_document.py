import re

import httpx
import pytest
from jsonschema import Draft202012Validator

from openapi.writer.responses import HEADERS
from tests.api.caller import OPENAPI, Api, check_answer, document, refused
from tests.contract.session import document_with, operations, play

each_operation = pytest.mark.parametrize("operation", operations().values(), ids=operations())


@pytest.fixture(scope="module")
def responses(unused_server):
    return play(unused_server)


def success_of(operation):
    (success,) = [it for status, it in operation["responses"].items() if status.startswith("2")]
    return success


def test_ids_and_summaries_are_distinct():
    n_operations = sum(map(len, document()["paths"].values()))
    assert len({operation["summary"] for operation in operations().values()}) == n_operations


@each_operation
def test_it_has_a_chosen_id_and_a_summary(operation):
    assert re.fullmatch("[a-z]+(_[a-z]+){0,2}", operation["operationId"])
    assert re.fullmatch("[A-Z].{10,100}", operation["summary"])


@each_operation
def test_it_lists_its_errors_as_problems(operation):
    failures = {int(status): it for status, it in operation["responses"].items() if status > "4"}
    needed = {500} if operation.get("security") == [] else {401, 422, 429, 500, 503}
    needed |= {404} if "{" in operation["path"] else set()
    needed |= {400, 413} if "requestBody" in operation else set()
    assert needed <= failures.keys()
    assert all(list(it["content"]) == ["application/problem+json"] for it in failures.values())


@each_operation
def test_its_examples_fit_their_schemas(operation):
    bodies = list(operation.get("requestBody", {}).get("content", {}).values())
    required = [parameter for parameter in operation["parameters"] if parameter["required"]]
    assert all("example" in part for part in bodies + required)
    answers = success_of(operation).get("content", {}).values()
    for part in [*operation["parameters"], *bodies, *answers]:
        if "example" in part:
            schema = part["schema"] | {"components": document()["components"]}
            Draft202012Validator(schema).validate(part["example"])


def test_the_committed_document_is_what_the_code_and_a_live_server_give(responses):
    written = document_with(responses).decode()
    assert written.splitlines() == OPENAPI.read_text("utf-8").splitlines(), "Run `make openapi`."


@each_operation
def test_its_example_is_answered_as_it_says(operation, responses):
    response, success = responses[operation["operationId"]], success_of(operation)
    check_answer(response)
    sent, declared = {name for name in HEADERS if name in response.headers}, success["headers"]
    assert {name for name in declared if HEADERS[name]["required"]} <= sent <= declared.keys()


def test_the_example_jobs_succeed_and_the_example_trace_is_valid(responses):
    jobs = [response.json() for response in responses.values() if response.status_code == 202]
    assert {job["state"] for job in jobs} == {"succeeded"}
    assert responses["verify_trace"].json()["mismatches"] == []


def test_the_bounds_of_integers_are_in_the_words_of_json_schema():
    k, _ = document()["components"]["schemas"]["ClassifyRequest"]["properties"]["k"]["anyOf"]
    assert (k["minimum"], k["maximum"]) == (1, 2**31 - 1)
    assert not re.search(r'"(ge|gt|le|lt)": -?\d', OPENAPI.read_text())


def test_options_names_every_method_of_a_path(unused_server):
    answer = httpx.options(f"{unused_server.url}/v1/datasets/six")
    assert (answer.status_code, answer.headers["Allow"]) == (
        204,
        "DELETE, GET, HEAD, OPTIONS, PATCH",
    )


@pytest.mark.parametrize("change", [{"vote_tied": "no"}, {"nearest": ["0"]}, {"remark": 1}])
def test_a_trace_is_held_to_its_schema_like_any_request(unused_server, change):
    content = operations()["verify_trace"]["requestBody"]["content"]["application/json"]
    body = {"trace": content["example"]["trace"] | change}
    schema = content["schema"] | {"components": document()["components"]}
    assert not Draft202012Validator(schema).is_valid(body)
    with Api(unused_server) as api:
        api.create("line", [[0, 0]], ["A"])
        refused(api.post("/v1/datasets/line/verify", json=body), 422, "/trace/")


def test_links_name_real_operations_and_fill_their_paths():
    known = operations()
    links = [link for it in known.values() for link in success_of(it).get("links", {}).values()]
    assert links
    for link in links:
        takes = known[link["operationId"]]["parameters"]
        in_path = {parameter["name"] for parameter in takes if parameter["in"] == "path"}
        assert in_path <= link["parameters"].keys() <= {parameter["name"] for parameter in takes}
