"""An id, a log line and a latency for every request. No label holds what a user chose."""

import random
import re
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from math import inf
from typing import Any, get_args

from litestar.types import ASGIApp
from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from vicinal import logs
from vicinal.errors import Unavailable
from vicinal.jobs.submit import count_jobs
from vicinal.schemas.jobs import JobState
from vicinal.service import Service

_USABLE_ID = re.compile(rb"[A-Za-z0-9._-]{1,64}")
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, inf)


class Metrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service
        self.registry = CollectorRegistry()
        # Only the event loop counts, so these need none of the locks of prometheus_client's own.
        self._counts = defaultdict[tuple[str, int], list[int]](lambda: [0] * len(_BUCKETS))
        self._sums = defaultdict[tuple[str, int], float](float)
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def count(self, operation: str, status: int, seconds: float) -> None:
        self._sums[operation, status] += seconds
        self._counts[operation, status][bisect_left(_BUCKETS, seconds)] += 1

    def _latencies(self) -> Metric:
        latencies = HistogramMetricFamily(
            "vicinal_request_seconds",
            "Time from a request's headers to the end of its answer.",
            labels=["operation", "status"],
        )
        for labels, counts in self._counts.copy().items():
            buckets = zip(map(floatToGoString, _BUCKETS), accumulate(counts), strict=True)
            latencies.add_metric(list(map(str, labels)), list(buckets), self._sums[labels])
        return latencies

    def collect(self) -> Iterator[Metric]:
        yield self._latencies()
        held = self._service.cache
        yield GaugeMetricFamily("vicinal_cache_bytes", "Bytes in the cache.", held.nbytes)
        yield GaugeMetricFamily("vicinal_cache_budget_bytes", "The cache's bound.", held.budget)
        memory = self._service.memory
        yield GaugeMetricFamily(
            "vicinal_claimed_bytes", "Claimed by work in progress.", memory.claimed
        )
        yield GaugeMetricFamily("vicinal_claimed_budget_bytes", "The bound on that.", memory.total)
        events = CounterMetricFamily("vicinal_cache_events", "Uses of the cache.", labels=["event"])
        for event, count in held.events.items():
            events.add_metric([event], count)
        yield events
        with suppress(Unavailable):
            counts = count_jobs(self._service)
            jobs = GaugeMetricFamily("vicinal_jobs", "Jobs of all replicas.", labels=["state"])
            for state in get_args(JobState):
                jobs.add_metric([state], counts.get(state, 0))
            yield jobs


def observed(app: ASGIApp, metrics: Metrics) -> ASGIApp:
    """Around the whole app, since Litestar's middleware never sees a 404 or a 405."""

    async def observe(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        start, status, request_id = time.perf_counter(), 500, _request_id(scope)
        logs.request_id.set(request_id.decode())
        state = scope.setdefault("state", {})

        async def send_marked(message: Any) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *marks]
            await send(message)

        try:
            return await app(scope, receive, send_marked)
        finally:
            # The operation and not the path, which may hold what a user typed.
            operation = getattr(scope.get("route_handler"), "id", "other")
            seconds = time.perf_counter() - start
            metrics.count(operation, status, seconds)
            account, ms = state.get("account"), round(1000 * seconds, 2)
            written = {"dataset": state["dataset"]} if "dataset" in state else {}
            logs.answered(operation=operation, status=status, ms=ms, account=account, **written)

    return observe


def _request_id(scope: Any) -> bytes:
    for name, value in scope["headers"]:
        if name == b"x-request-id" and _USABLE_ID.fullmatch(value):
            return bytes(value)
    return b"%016x" % random.getrandbits(64)
