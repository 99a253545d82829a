"""Every feature for data through every interface, on inputs that nothing else was tuned to."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import polars as pl
from playwright.sync_api import expect

from tests.benchmarks.bench import heading
from tests.benchmarks.tour import WAYS, Tour

METADATA = ["customer", "note"]
_TABS = {"evaluate": "accuracy", "cell-errors": "errors", "audit": "review"}


def orders(n_rows):
    """A mixed table with skewed numbers, gaps, rare categories and three unequal classes."""
    rng = np.random.default_rng(n_rows)
    price, items = rng.lognormal(3, 1, n_rows).round(2), rng.poisson(2, n_rows) + 1
    city, is_gift = np.minimum(rng.zipf(1.5, n_rows), 60), rng.random(n_rows) < 0.1
    risk = np.log(price) + 0.3 * items + (city % 3) - is_gift + rng.normal(0, 0.5, n_rows)
    features = {
        "price": price,
        "items": items,
        "weight": pl.Series(rng.gamma(2, items).round(3)).scatter(range(7, n_rows, 50), None),
        "km": rng.exponential(300, n_rows).round(1),
        "city": [f"city {number}" for number in city],
        "gift": is_gift,
    }
    return _labelled(
        rng, features, np.array(["kept", "returned", "lost"])[np.digitize(risk, [5.5, 7])]
    )


def tickets(n_rows):
    """float32 vectors around 40 topics."""
    rng = np.random.default_rng(n_rows)
    topics = rng.integers(40, size=n_rows)
    latent = rng.normal(size=(40, 24))[topics] + rng.normal(size=(n_rows, 24))
    vectors = latent @ rng.normal(size=(24, 192)) + rng.normal(size=(n_rows, 192))
    return _labelled(rng, {"embedding": vectors.astype("f")}, [f"team {it % 12}" for it in topics])


def _labelled(rng, features, labels):
    customers = [f"customer {number}" for number in rng.integers(20, size=len(labels))]
    notes = [f"Entry number {row}, as it was written down." for row in range(len(labels))]
    return pl.DataFrame({**features, "customer": customers, "note": notes, "label": labels})


@dataclass
class Sample:
    """Some rows, as each interface takes them."""

    frame: pl.DataFrame
    path: Path

    def __post_init__(self):
        write = self.frame.write_csv if self.path.suffix == ".csv" else self.frame.write_parquet
        write(self.path)
        self.content = self.path.read_bytes()
        self.features = self.frame.drop(*METADATA, "label", strict=False)
        self.rows = self.features.to_dicts()

    def labelled(self):
        metadata = self.frame.select(METADATA).to_dicts()
        return {"rows": self.rows, "labels": self.frame["label"].to_list(), "metadata": metadata}


class DataTour(Tour):
    def create(self, sample):
        api, names, body = self.bench.api, self.names, orjson.dumps(sample.labelled())[1:]

        def as_json():
            content = b'{"name": "%s", %s' % (next(names).encode(), body)
            api.post("/v1/datasets", content=content).raise_for_status()

        def on_page():
            self.go("")
            self.visitor.choose(shutil.copy(sample.path, sample.path.with_stem(next(names))))
            self.visitor.button("Store dataset").click()
            expect(self.visitor.news).to_contain_text("Stored")

        self.time(
            "create",
            as_json if len(body) < 2**26 else None,
            lambda: api.upload(next(names), sample.content, metadata=METADATA),
            lambda: self.client.upload(next(names), sample.frame, metadata=METADATA),
            lambda: self.cli("upload", next(names), sample.path, "--metadata", "customer")(),
            on_page,
        )

    def classify(self, feature, sample, option="", **options):
        def on_page():
            with self.visitor.page.expect_download():
                self.visitor.choose(sample.path, "Label a file")

        route, flags = (
            f"classify-file?answer=file&{option}",
            [f"--{option}".replace("_", "-")] * bool(option),
        )
        self.time(
            feature,
            self.json("classify", queries=sample.rows, **options),
            partial(self.bench.post, route, content=sample.content),
            partial(self.client.classify, "bench", sample.features, **options),
            self.cli("classify", "bench", sample.path, "-o", f"{sample.path}.out", *flags),
            None if options else on_page,
        )

    def job(self, kind, *flags, **request):
        def on_page():
            self.go(f"datasets/bench/{_TABS[kind]}")

        method = getattr(self.client, kind.replace("-", "_"))
        works = partial(self.bench.job, kind, **request), None, partial(method, "bench", **request)
        self.time(kind, *works, self.cli(kind, "bench", *flags), on_page if kind in _TABS else None)

    def read(self):
        client, out = self.client, self.bench.scratch / "out"
        self.time(
            "list rows",
            self.get("datasets/bench/rows"),
            None,
            lambda: next(client.rows("bench")),
            self.cli("rows", "list", "bench"),
            partial(self.go, "datasets/bench/rows"),
        )
        self.time("all rows", None, None, lambda: list(client.rows("bench")))
        for kind in ("csv", "parquet"):
            works = (
                self.get(f"datasets/bench/export?format={kind}"),
                partial(client.export, "bench", f"{out}.{kind}"),
            )
            self.time(f"export {kind}", None, *works, self.cli("export", "bench", f"{out}.{kind}"))
        job = client.audit("bench")
        self.time(
            "a job's rows",
            self.get(f"jobs/{job.id}/rows?sort=-score"),
            self.get(f"jobs/{job.id}/rows.csv"),
            lambda: list(client.job_rows(job)),
            self.cli("jobs", "rows", job.id),
        )
        self.time(
            "cells",
            self.get("datasets/bench/voronoi"),
            self.get("datasets/bench/voronoi.svg"),
            partial(client.voronoi, "bench"),
            self.cli("plot", "bench", "-o", f"{out}.svg"),
        )
        decisions = self.get("datasets/bench/decision.svg?k=5"), partial(client.plot, "bench", k=5)
        self.time(
            "decisions", None, *decisions, self.cli("plot", "bench", "-k5", "-o", f"{out}.svg")
        )

    def change(self, sample):
        client, customers = self.client, (f"customer {number}" for number in range(20))

        def on_page():
            self.go("datasets/bench/manage")
            self.visitor.choose(sample.path, "Append a file")
            self.visitor.button("Append rows").click()
            expect(self.visitor.news).to_contain_text("rows more")

        self.time(
            f"append {len(sample.rows)}",
            self.json("changes", append=sample.labelled()),
            partial(self.bench.api.upload, "bench", sample.content, mode="append"),
            partial(client.upload, "bench", sample.frame, mode="append"),
            self.cli("upload", "bench", sample.path, "--mode", "append"),
            on_page,
        )
        self.time(
            "delete a customer",
            lambda: self.json("changes", delete_where={"customer": next(customers)})(),
            None,
            lambda: client.change("bench", delete_where={"customer": next(customers)}),
            lambda: self.cli("rows", "delete", "bench", f"--where=customer={next(customers)}")(),
        )
        self.time(
            "erase one",
            lambda: self.bench.job("erase", where={"customer": next(customers)}),
            None,
            lambda: client.erase("bench", where={"customer": next(customers)}),
            lambda: self.cli(
                "rows", "erase", "bench", f"--where=customer={next(customers)}", "-y"
            )(),
        )

    def everything(self, make, n_rows, suffix):
        heading(f"{make.__name__}, {n_rows:,} rows", "feature", *WAYS)
        frame, folder = make(n_rows + n_rows // 5), self.bench.scratch
        rows, later = Sample(frame[:n_rows], folder / f"rows.{suffix}"), frame[n_rows:]
        queries = Sample(later.drop(*METADATA, "label"), folder / f"queries.{suffix}")
        one = Sample(queries.frame[:1], folder / f"one.{suffix}")
        self.create(rows)
        for dataset in self.client.datasets():
            self.client.delete(dataset.name)
        self.client.upload("bench", rows.content, metadata=METADATA)

        self.time("open", *[None] * 4, partial(self.go, "datasets/bench/classify"))
        self.classify("classify one", one)
        self.classify(f"classify {len(later):,}", queries)
        self.classify(
            "filtered", queries, "where=customer=customer 3", where=["customer=customer 3"]
        )
        self.classify("with rejections", queries, "reject_rate=0.05", reject_rate=0.05)
        trace = self.client.trace("bench", one.rows[0], k=5)
        self.time(
            "trace",
            self.json("classify", queries=one.rows, k=5, include=["trace"]),
            partial(self.bench.post, "classify-file?k=5&include=trace", content=one.content),
            partial(self.client.trace, "bench", one.rows[0], k=5),
            self.cli("classify", "bench", one.path, "-k5", "--json", "--include", "trace"),
        )
        self.time("verify", None, None, partial(self.client.verify, "bench", trace))
        self.read()
        for kind in ("evaluate", "cell-errors", "audit", "edit", "condense", "layout", "index"):
            self.job(kind)
        self.job("prototypes", "--size", n_rows // 50, size=n_rows // 50)
        self.job("tune", "--dry-run", dry_run=True)
        self.change(Sample(later[:100], folder / f"more.{suffix}"))


def interfaces(bench, cases=None):
    cases = cases or [(orders, 500, "csv"), (orders, 100_000, "csv"), (tickets, 30_000, "parquet")]
    with DataTour.of(bench) as tour:
        for case in cases:
            tour.everything(*case)
