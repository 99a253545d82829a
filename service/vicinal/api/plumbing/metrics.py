"""Prometheus metrics of one process. No label holds anything that a user chose."""

from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from vicinal.errors import Unavailable
from vicinal.jobs.submit import count_jobs
from vicinal.schemas.jobs import JobState
from vicinal.service import Service

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60)


class Metrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service
        self._registry = CollectorRegistry()
        self._latency = Histogram(
            "vicinal_request_seconds",
            "Time from a request's headers to the end of its answer.",
            ["operation", "status"],
            buckets=_BUCKETS,
            registry=self._registry,
        )
        ProcessCollector(registry=self._registry)
        self._registry.register(self)

    def observe(self, operation: str, status: int, seconds: float) -> None:
        self._latency.labels(operation, status).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        cache = self._service.cache
        yield GaugeMetricFamily("vicinal_cache_bytes", "Bytes in the cache.", cache.nbytes)
        yield GaugeMetricFamily("vicinal_cache_budget_bytes", "The cache's bound.", cache.budget)
        events = CounterMetricFamily("vicinal_cache_events", "Uses of the cache.", labels=["event"])
        for event, count in cache.events.items():
            events.add_metric([event], count)
        yield events
        with suppress(Unavailable):
            counts = count_jobs(self._service)
            jobs = GaugeMetricFamily("vicinal_jobs", "Jobs of all replicas.", labels=["state"])
            for state in get_args(JobState):
                jobs.add_metric([state], counts.get(state, 0))
            yield jobs

    def text(self) -> bytes:
        return generate_latest(self._registry)
