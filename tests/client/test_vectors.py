import numpy as np
import pandas as pd
import polars as pl
import pytest

VECTORS = np.random.default_rng(0).normal(size=(120, 4)).astype(np.float32)
COLUMNS = {"customer": ["acme", "zeta"] * 60, "year": list(range(1900, 2020))}
LABELS = ["a", "b", "c"] * 40


@pytest.mark.parametrize("library", [pd, pl])
def test_filters_metadata_and_label_sets_are_joined_across_pieces(strict_client, library):
    frame = library.DataFrame({**COLUMNS, "embedding": list(VECTORS)})
    stored = strict_client.upload("set", frame, LABELS)
    assert stored.metadata_columns == {"customer": "text", "year": "integer"}
    for queries in (VECTORS, frame, VECTORS.tolist()):
        for where in ({"customer": "zeta", "year": {"lt": 2000}}, ["customer=zeta", "year<2000"]):
            answer = strict_client.classify(
                "set", queries, where=where, include=["metadata"], coverage=0.8
            )
            found = [nearest["year"] for [nearest] in answer.neighbors.metadata]
            assert found[1:100:2] == COLUMNS["year"][1:100:2]
            assert all(year % 2 and year < 2000 for year in found)
            assert len(answer.label_sets) == len(found) == 120


def test_rows_are_changed_by_filter_and_erased(client):
    client.upload("set", pl.DataFrame({**COLUMNS, "embedding": VECTORS}), LABELS)
    client.change("set", annotate={0: {"year": 5}}, delete_where={"customer": "zeta"})
    assert [row.id for row in client.rows("set", where={"year": {"lte": 1902}})] == [0, 2]
    client.change("set", model={"metric": "cosine", "defaults": {"k": 3}})
    assert (client.model("set").metric, client.model("set", 1).defaults) == ("cosine", {})
    assert client.erase("set", ids=[0]).result.n_rows == 1
    assert client.change("set", restore=1).n_rows == 119
