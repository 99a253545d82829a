import gzip
import json
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest
from prometheus_client.parser import text_string_to_metric_families as families

from tests.api.caller import OPENAPI, Api, expect, refused
from tests.processes import wait_for


def test_the_committed_schema_is_the_one_that_is_served(api):
    assert api.get("/openapi.json").text == OPENAPI.read_text()


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/v1/nothing", None, 404),
        ("PUT", "/v1/datasets", None, 405),
        ("POST", "/v1/datasets", b"{", 400),
        ("POST", "/v1/datasets", b"\xff", 400),
        ("POST", "/v1/datasets", b"[" * 100_000, 400),
        ("POST", "/v1/datasets", b"[]", 422),
        ("GET", "/v1/datasets?limit=0", None, 422),
        ("GET", "/v1/datasets?limit=1&limit=2", None, 422),
        ("GET", "/v1/datasets?limits=1", None, 422),
        ("GET", "/v1/datasets?cursor=%ff", None, 400),
        ("GET", "/v1/datasets/a%00b", None, 404),
        ("GET", "/v1/jobs/%00", None, 404),
        ("POST", "/v1/datasets/absent/classify", b"{", 404),
        ("POST", "/v1/datasets/a%00b/classify", b"{}", 404),
    ],
    ids=lambda value: str(value)[:30],
)
def test_every_error_is_a_problem(api, method, path, body, status):
    problem = refused(api.request(method, path, content=body), status)
    assert problem["status"] == status
    assert problem["type"].startswith("urn:vicinal:problem:")


def test_logs_have_request_ids_and_no_keys_or_values(server, api):
    api.create("secrets", [["classified-value"]], ["classified-label"])
    body = {"queries": [["classified-query", 2]]}
    response = api.post("/v1/datasets/secrets/classify", json=body)
    request_id = response.headers["x-request-id"]
    wait_for(lambda: request_id in server.log)
    entries = [json.loads(line) for line in server.log.splitlines()]
    (entry,) = [entry for entry in entries if entry["request_id"] == request_id]
    assert (entry["operation"], entry["status"], entry["account"]) == ("classify", 422, api.account)
    assert "classified" not in server.log
    assert api.key not in server.log


def test_requests_that_arrive_together_get_their_own_answers_and_log_lines(server, api, six):
    def sent(number):
        body = json.dumps({"queries": [[3 * (number % 2)] * 2]})
        headers = {"Authorization": f"Bearer {api.key}", "X-Request-ID": f"{api.account}-{number}"}
        connection = stack.enter_context(closing(HTTPConnection(api.base_url.netloc.decode())))
        connection.request("POST", "/v1/datasets/six/classify", body, headers)
        return connection

    with ExitStack() as stack:
        answers = [json.load(each.getresponse()) for each in list(map(sent, range(40)))]
    assert [answer["labels"] for answer in answers] == [["A"], ["B"]] * 20
    wait_for(lambda: server.log.count(f'"request_id":"{api.account}-') == 40)
    logged = [json.loads(line)["request_id"] for line in server.log.splitlines()]
    assert {f"{api.account}-{number}" for number in range(40)} <= set(logged)


def test_a_head_with_no_body_after_it_is_not_held_back(api, six):
    for _ in range(2):
        assert api.head("/v1/datasets/six", timeout=20).status_code == 200


@pytest.mark.parametrize("body", [{"queries": [[1, 1]]}, {"queries": [[1]]}, {"k": 0}])
@pytest.mark.parametrize("key", [None, "vk_wrong"])
def test_classify_answers_alike_with_and_without_its_shortcut(api, six, body, key):
    def answer(**headers):
        headers |= {"Authorization": f"Bearer {key or api.key}", "X-Request-ID": "same"}
        response = api.post("/v1/datasets/six/classify", json=body, headers=headers)
        return response.status_code, response.content, {**response.headers, "date": ""}

    assert answer() == answer(Origin="https://elsewhere.example")


def test_metrics_are_for_admins_and_name_no_dataset(server, api):
    api.create("my-private-name", [1], [1])
    api.classify("my-private-name", [1])
    refused(api.get("/metrics"), 403)
    with Api(server, admin=True) as admin:
        text = admin.get("/metrics").text
    assert 'vicinal_request_seconds_count{operation="classify",status="200"}' in text
    (latencies,) = [it for it in families(text) if it.name == "vicinal_request_seconds"]
    own = [it for it in latencies.samples if {"classify", "200"} <= {*it.labels.values()}]
    *buckets, count, total = (it.value for it in own)
    assert buckets == sorted(buckets)
    assert buckets[-1] == count > 0 < total
    assert own[-3].labels["le"] == "+Inf"
    assert "vicinal_cache_bytes" in text
    assert 'vicinal_jobs{state="queued"}' in text
    assert "my-private-name" not in text


def test_cors_is_off_by_default(api):
    response = api.get("/v1/usage", headers={"Origin": "https://elsewhere.example"})
    expect(response, 200)
    assert "access-control-allow-origin" not in response.headers


def test_a_body_is_read_in_its_content_encoding_and_charset(api, six):
    path, zipped = "/v1/datasets/six/classify", {"Content-Encoding": "gzip"}
    body = gzip.compress(b'{"queries": [[3, 3]]}')
    assert expect(api.post(path, content=body, headers=zipped), 200)["labels"] == ["B"]
    refused(api.post(path, content=body[:-9], headers=zipped), 400, "gzip")
    refused(api.post(path, content=gzip.compress(b" " * 2**27, 1), headers=zipped), 413, "expands")
    refused(api.post(path, content=body, headers={"Content-Encoding": "br"}), 400, "'br'")

    file = gzip.compress("вес,label\n1,да\n2,нет\n".encode("cp1251"))
    headers = zipped | {"Content-Type": "text/csv; charset=windows-1251"}
    expect(api.post("/v1/imports?name=ru", content=file, headers=headers), 201)
    answer = api.post("/v1/datasets/ru/classify-file", content=file, headers=headers)
    assert expect(answer, 200)["labels"] == ["да", "нет"]
