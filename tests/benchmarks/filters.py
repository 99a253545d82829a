"""Filtered queries beside pgvector and beside unfiltered ones, and what a delete costs."""

import io
import json
import struct
from functools import partial
from itertools import count, cycle

import numpy as np
import polars as pl
import psycopg

from tests.api.caller import npy, npz
from tests.benchmarks.bench import compare, comparisons, duration, heading, in_turn, line
from tests.processes import running_postgres

_K, _N_QUERIES = 10, 200
_UNUSED = count(1000)
# Each column has so many customers, of equal size.
_CUSTOMERS = {"half": 2, "tenth": 10, "hundredth": 100, "thousandth": 1000}


def _wordnet(bench):
    with np.load(next(bench.data.rglob("wordnet.npz"))) as file:
        vectors = np.random.default_rng(0).permutation(file["X"])
    return vectors[_N_QUERIES:], vectors[:_N_QUERIES]


def _customers(n_rows):
    rng = np.random.default_rng(0)
    return {name: rng.integers(n, size=n_rows) for name, n in _CUSTOMERS.items()}


def _store(bench, name, vectors, metadata):
    table = pl.DataFrame({"embedding": vectors, "label": np.arange(len(vectors)) % 10, **metadata})
    table.write_parquet(file := io.BytesIO(), compression="uncompressed")
    bench.api.delete(f"/v1/datasets/{name}")
    bench.api.upload(name, file.getvalue(), label="label")


def _asking(bench, queries, wheres, dataset="bench"):
    """A call that sends the next query, under the next filter."""
    pairs = zip(queries.tolist(), cycle(wheres))
    bodies = cycle(
        [
            json.dumps({"queries": [it], "k": _K, "tie_break": "nearest", "where": w})
            for it, w in pairs
        ]
    )
    return lambda: bench.post("classify", dataset, content=next(bodies))


def filters(bench):
    heading(
        "A filtered query's time, over an unfiltered one's",
        *("rows", "passing", "unfiltered", "one query", "each with a new filter", "2,000 queries"),
    )
    rng = np.random.default_rng(0)
    sets = [_wordnet(bench)]
    sets += [(rng.normal(size=(1_000_000, n)), rng.normal(size=(_N_QUERIES, n))) for n in (16, 3)]
    for rows, queries in sets:
        _store(bench, "bench", rows, _customers(len(rows)))
        plain = _asking(bench, queries, [None])
        many = npy(np.tile(queries, (10, 1)))
        batch = partial(bench.post, f"classify-file?k={_K}&tie_break=nearest", content=many)
        for name, n in _CUSTOMERS.items():
            fresh = [{name: {"in": [0, next(_UNUSED)]}} for _ in queries]
            calls = plain, _asking(bench, queries, [{name: 0}]), _asking(bench, queries, fresh)
            none, *some = in_turn(*calls, repeats=_N_QUERIES)
            narrow = partial(batch, params={"k": _K, "tie_break": "nearest", "where": f"{name}=0"})
            ratios = [*np.divide(some, none), np.divide(*in_turn(narrow, batch, repeats=3))]
            shape = "{:,} × {}".format(*rows.shape)
            line(shape, f"{1 / n:.1%}", duration(none), *(f"{ratio:.2f}x" for ratio in ratios))

    comparisons("Metadata that is not asked for")
    rows, queries = sets[0]
    _store(bench, "bench", rows, {"text": [f"{at} " * 40 for at in range(len(rows))]})
    before = _stored(bench)
    _store(bench, "bare", rows, {})
    calls = (_asking(bench, queries, [None], name) for name in ("bench", "bare"))
    ours, bare = in_turn(*calls, repeats=_N_QUERIES)
    compare("one query, with a text on each row", ours, "without", bare)
    print(
        f"\nfloat32 rows are stored in {(_stored(bench) - before) / rows.nbytes:.3f}x their bytes."
    )


def _stored(bench):
    return bench.api.get("/v1/usage").json()["storage_bytes"]["used"]


def pgvector(bench):
    """Needs a PostgreSQL that has the extension, with its programs first on the PATH."""
    rows, queries = _wordnet(bench)
    _store(bench, "bench", rows, customers := _customers(len(rows)))
    heading(
        "One filtered query on WordNet",
        *("passing", "Vicinal", "at first", "pgvector", "its time", "its recall", "ratio"),
    )
    with running_postgres("shared_buffers=2GB", "maintenance_work_mem=2GB") as cluster:
        url = cluster.new_database().replace("+psycopg", "")
        with psycopg.connect(url, autocommit=True) as connection:
            _fill(connection, rows, customers)
            for way, statements in _WAYS.items():
                connection.execute(statements)
                for name in ("tenth", "hundredth"):
                    _against_pgvector(bench, connection, queries, name, way)


_WAYS = {
    "exact scan": "SELECT",
    "iterative HNSW scan": """
        CREATE INDEX ON rows USING hnsw (embedding vector_l2_ops);
        SET hnsw.iterative_scan = relaxed_order; SET enable_seqscan = off""",
    "exact, by a B-tree on the filter": """
        DROP INDEX rows_embedding_idx;
        CREATE INDEX ON rows (tenth); CREATE INDEX ON rows (hundredth)""",
}


def vector_bytes(vector):
    return struct.pack(">hh", len(vector), 0) + vector.astype(">f4").tobytes()


def _fill(connection, rows, customers):
    connection.execute(
        f"""CREATE EXTENSION vector;
        CREATE UNLOGGED TABLE rows
            (id int, tenth int, hundredth int, embedding vector({rows.shape[1]}));
        ALTER TABLE rows ALTER embedding SET STORAGE PLAIN"""
    )
    with connection.cursor().copy("COPY rows FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["int4", "int4", "int4", "bytea"])
        groups = customers["tenth"].tolist(), customers["hundredth"].tolist()
        for row in zip(count(), *groups, map(vector_bytes, rows)):
            copy.write_row(row)
    connection.execute("VACUUM ANALYZE rows")


def _against_pgvector(bench, connection, queries, name, way):
    """Ten customers ask in turn. "At first" is the median of five queries under a new filter."""
    statement = (
        f"SELECT id FROM rows WHERE {name} = %s ORDER BY embedding <-> %s::vector LIMIT {_K}"
    )
    asked = [(at % 10, json.dumps(query)) for at, query in enumerate(queries.tolist())]
    turns, found = cycle(asked), []

    def theirs():
        found.append(connection.execute(statement, next(turns)).fetchall())

    # The condition on ids passes every row, and makes the filter one that is not yet cached.
    wheres = [{name: customer, "id": {"ne": -next(_UNUSED)}} for customer in range(10)]
    ours = _asking(bench, queries, wheres)
    at_first = in_turn(ours, theirs, repeats=50)[0]
    in_turn(ours, theirs, repeats=len(queries) - 50)
    found.clear()
    our_time, their_time = in_turn(ours, theirs, repeats=len(queries))
    recalls = []
    for (customer, query), ids in zip(asked, found, strict=True):
        options = {"k": _K, "tie_break": "nearest", "include": ["neighbors"]}
        exact = bench.api.classify("bench", [json.loads(query)], where={name: customer}, **options)
        recalls.append(np.isin(exact["neighbors"]["id"], ids).mean())
    figures = duration(their_time), f"{np.mean(recalls):.2f}", f"{their_time / our_time:.1f}x"
    line(f"{1 / _CUSTOMERS[name]:.0%}", duration(our_time), duration(at_first), way, *figures)


def deletes(bench):
    comparisons("Deleting a row, and then classifying")
    rng = np.random.default_rng(0)
    for shape, kind in (((1_000_000, 16), np.float64), ((584_000, 384), np.float32)):
        rows = rng.standard_normal(shape, kind)
        bench.api.delete("/v1/datasets/bench")
        for start in range(0, len(rows), step := 2**27 // rows[0].nbytes):
            part = npz(
                X=rows[start : start + step], y=np.arange(len(rows))[start : start + step] % 10
            )
            bench.api.upload("bench", part, mode="append" if start else "create")
        ask, ids = _asking(bench, rows[:50], [None]), iter(rng.permutation(len(rows)).tolist())
        ask()

        def change(make, ask=ask):
            bench.post("changes", json=make())
            ask()

        deleting, appending = in_turn(
            partial(change, lambda ids=ids: {"delete": [next(ids)]}),
            partial(
                change, lambda row=rows[0]: {"append": {"rows": [row.tolist()], "labels": [0]}}
            ),
            repeats=50,
        )
        compare("{:,} × {}".format(*shape), deleting, "appending one", appending)
