"""Single queries, and the client and the command line."""

import json
import re
import subprocess
from contextlib import ExitStack, contextmanager

import httpx
import joblib
import numpy as np
from sklearn import __version__ as sklearn_version
from sklearn.neighbors import KNeighborsClassifier

import vicinal
from tests.api.caller import Api, npy, npz
from tests.benchmarks import peers
from tests.benchmarks.batch import clusters
from tests.benchmarks.bench import (
    best,
    compare,
    comparisons,
    duration,
    heading,
    line,
    median,
    once,
    running_bench,
)
from tests.installing import UV
from tests.processes import VICINAL, environment, free_port, running_postgres, wait_for


def single(bench):
    comparisons("One query, and the client")
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((100_000, 384))
    bench.store(rows)
    query = rng.standard_normal((1, 384))
    search, typed = peers.searches(rows, "sqeuclidean", "faiss")["faiss"][1], query.astype("f")
    plain = _one_query(bench, query)
    compare("one query, 100k × 384", plain, "faiss", median(lambda: search(typed, 5), 50))
    compare("with a trace", _one_query(bench, query, "trace"), "without", plain)

    rows, labels = bench.arrays("letter.train")
    bench.store(rows, labels)
    query = bench.arrays("letter.test")[0][:1]
    compare(
        "a trace on letter", _one_query(bench, query, "trace"), "without", _one_query(bench, query)
    )

    values = clusters(rng, (120_000, 64))
    bench.store(values[:20_000])
    with vicinal.Client(bench.server.url, bench.api.key) as client:
        ours = best(lambda: client.classify("bench", values[20_000:], k=5), 5)
    body = npy(values[20_000:])
    raw = best(lambda: bench.post("classify-file?k=5", content=body), 5)
    compare("`Client.classify`, 100k × 64", ours, "a raw call", raw)

    heading("The command line", "command", "time")
    bench.store(rows, labels)
    env = environment("", url=bench.server.url, api_key=bench.api.key)
    (bench.scratch / "one.csv").write_text(",".join(map(str, query[0])) + "\n")
    for arguments in (["--help"], ["classify", "bench", bench.scratch / "one.csv"]):
        seconds = median(
            lambda: subprocess.run([VICINAL, *arguments], env=env, check=True, capture_output=True),  # noqa: B023
            7,
        )
        line(f"`vicinal {arguments[0]}`", duration(seconds))


def _one_query(bench, query, *include):
    body = json.dumps({"queries": query.tolist(), "k": 5, "include": include})
    return median(lambda: bench.post("classify", content=body), 300)


def throughput(bench):
    heading("One JSON query a request on letter", "server", "requests/s", "p50", "p99", "ratio")
    (rows, labels), query = bench.arrays("letter.train"), bench.arrays("letter.test")[0][0].tolist()
    with _mlserver(bench.scratch, rows, labels) as url:
        inputs = [{"name": "predict", "shape": [1, 16], "datatype": "FP64", "data": query}]
        theirs = wrk(bench.scratch, f"{url}/v2/models/knn/infer", [{"inputs": inputs}])
    line("MLServer with scikit-learn", f"{theirs[0]:,.0f}", *theirs[1:], "")
    with ExitStack() as stack:
        url = stack.enter_context(running_postgres()).new_database()
        on_postgres = stack.enter_context(running_bench(bench.data, url))
        for name, each in [("SQLite", bench), ("PostgreSQL", on_postgres)]:
            each.store(rows, labels)
            url = f"{each.server.url}/v1/datasets/bench/classify"
            ours = wrk(bench.scratch, url, [{"queries": [query], "k": 5}], each.api.key)
            line(f"Vicinal on {name}", f"{ours[0]:,.0f}", *ours[1:], f"{ours[0] / theirs[0]:.1f}x")


def wrk(scratch, url, bodies, key=""):
    """(requests a second, p50, p99) from 16 connections, which send the bodies in turn."""
    script, texts = scratch / "post.lua", ",\n".join(f"'{json.dumps(body)}'" for body in bodies)
    script.write_text(
        f"""wrk.headers['Content-Type'] = 'application/json'
        wrk.headers['Authorization'] = 'Bearer {key}'
        requests, turn = {{{texts}}}, 0
        function init() for at, body in ipairs(requests) do
            requests[at] = wrk.format('POST', nil, nil, body)
        end end
        function request() turn = turn % #requests + 1; return requests[turn] end"""
    )
    for seconds in (2, 8):  # The first run warms up.
        command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "--latency", "-s", script, url]
        report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "Non-2xx" not in report, report
    rate, p50, p99 = (
        re.search(rf"{name}\s+(\S+)", report)[1] for name in ("Requests/sec:", " 50%", " 99%")
    )
    return float(rate), p50, p99


@contextmanager
def _mlserver(scratch, rows, labels):
    """In an environment of its own, as it needs an older Python, and older libraries."""
    folder, port = scratch / "mlserver", free_port()
    folder.mkdir()
    joblib.dump(KNeighborsClassifier(5).fit(rows, labels), folder / "model.joblib")
    server = {"host": "127.0.0.1", "http_port": port, "parallel_workers": 0, "debug": False}
    server |= {"grpc_port": free_port(), "metrics_port": free_port()}
    model = {"name": "knn", "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / "settings.json").write_text(json.dumps(server))
    (folder / "model-settings.json").write_text(
        json.dumps(model | {"parameters": {"uri": "model.joblib"}})
    )
    subprocess.run([UV, "venv", "-q", "--python", "3.12", scratch / "peer"], check=True)
    packages = ["mlserver", "mlserver-sklearn", f"scikit-learn=={sklearn_version}"]
    subprocess.run(
        [UV, "pip", "install", "-q", "-p", scratch / "peer", *packages], check=True, cwd=scratch
    )

    def is_ready():
        assert process.poll() is None, (folder / "log").read_text()
        try:
            return httpx.get(f"http://127.0.0.1:{port}/v2/models/knn/ready").is_success
        except httpx.TransportError:
            return False

    with (folder / "log").open("w") as log:
        command = [scratch / "peer/bin/mlserver", "start", folder]
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder)
        try:
            wait_for(is_ready)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def neighbors(bench):
    heading("A small classify while another account condenses 1M rows", "requests", "p50", "p99")
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((1_000_000, 3))
    bench.store(*bench.arrays("letter.train"))
    body = json.dumps({"queries": bench.arrays("letter.test")[0][:1].tolist(), "k": 5})
    bench.post("classify", content=body)
    with Api(bench.server) as busy:
        busy.upload("big", npz(X=rows, y=(rows[:, 0] > 0) ^ (rng.random(len(rows)) < 0.1)))
        job, times = busy.start("big", "condense", into="small").json(), []
        while job["state"] in ("queued", "running"):
            times += [once(lambda: bench.post("classify", content=body)) for _ in range(100)]
            job = busy.get(f"/v1/jobs/{job['id']}").json()
        assert job["state"] == "succeeded", job
    line(len(times), *map(duration, np.percentile(times, [50, 99])))
