"""What one account's heavy requests cost another, and how soon a silent failover is over."""

import multiprocessing
import os
import time
from functools import partial

import httpx

from tests.api.caller import Api
from tests.benchmarks.bench import duration, heading, line, median, once
from tests.faults.failover import seconds_to_resume
from tests.faults.support import Peak, cloud, metric
from tests.faults.tenants import CASES
from tests.processes import running_postgres


def _bystander(url, key, is_over, found):
    """In a process of its own, so that it never waits for this one's GIL."""
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=300) as api:
        post = partial(api.post, "/v1/datasets/small/classify", json={"queries": [[0] * 8]})
        found.put(post().is_success)
        waits, writes, claimed = [], [], 0
        while not is_over.wait(0.005):
            waits.append(once(lambda: post().raise_for_status()))
            if len(waits) % 10 == 1:
                writes.append(
                    once(lambda: api.put("/v1/datasets/small/tags/t", json={"version": 1}))
                )
                claimed = max(claimed, metric(api, "vicinal_claimed_bytes"))
        found.put((max(waits, default=0), max(writes, default=0), claimed))


def tenants(bench):
    columns = "answers", "time", "memory", "claimed", "another's longest classify", "and write"
    heading("One account's requests, under the default settings", "request", *columns)
    context = multiprocessing.get_context("spawn")
    bench.api.upload("small", cloud(1000))
    for case in CASES:
        if case.__name__ not in os.environ.get("ONLY_CASES", case.__name__).split():
            continue
        with Api(bench.server) as api:
            api.event_hooks, api.timeout = {}, 600
            work = case(api, 1)
            bench.server.stop()
            bench.server.restart()
            is_over, found = context.Event(), context.SimpleQueue()
            context.Process(
                target=_bystander, args=(bench.server.url, bench.api.key, is_over, found)
            ).start()
            assert found.get()
            with Peak(bench.server) as peak:
                began, statuses = time.perf_counter(), work()
                seconds = time.perf_counter() - began
            is_over.set()
            *waits, claimed = found.get()
            sizes = (f"{size / 1e9:.2f} GB" for size in (peak.most - peak.at_first, claimed))
            line(
                case.__name__.replace("_", " "),
                sorted(statuses),
                duration(seconds),
                *sizes,
                *map(duration, waits),
            )
            for name in ("new", "rows"):
                api.delete(f"/v1/datasets/{name}")


def tenant_growth(bench):
    heading("At a hundred times the size", "request", "small", "large", "ratio")
    api, pages, deletes = bench.api, {"": [], "&sort=-score&where=flagged=false": []}, []
    for n_rows in (10_000, 1_000_000):
        api.upload(name := f"rows-{n_rows}", cloud(n_rows, 3))
        path = f"/v1/jobs/{api.run(name, 'audit')['id']}/rows?limit=100"
        for selection, seconds in pages.items():
            seconds.append(median(partial(api.get, path + selection), 21))
        for _ in range(n_rows // 300):
            api.change(name, model={"defaults": {"k": 1}})
        old = (f"/v1/datasets/{name}/versions/{number}" for number in range(1, 30))
        deletes.append(median(lambda: api.delete(next(old)).raise_for_status(), 29))  # noqa: B023
    names = "a page of job rows", "sorted and filtered", "deleting the oldest version"
    for name, (small, large) in zip(names, [*pages.values(), deletes], strict=True):
        line(name, duration(small), duration(large), f"{large / small:.2f}x")


def failover(bench):
    heading(
        "After the first of two hosts falls silent", "a request is answered", "a new job has ended"
    )
    with running_postgres() as cluster:
        line(*map(duration, seconds_to_resume(cluster)))
