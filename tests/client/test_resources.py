from datetime import UTC, datetime

import numpy as np
import pytest

import vicinal
from vicinal import Client


def test_rows_come_through_every_page_from_one_version(client):
    client.upload("long", np.arange(10_050.0)[:, None], np.arange(10_050) % 2)
    rows = client.rows("long")
    first = next(rows)
    client.change("long", delete=range(10_000, 10_050))
    assert [row.id for row in (first, *rows)] == list(range(10_050))


def test_versions_and_tags(client, six):
    client.tag(six, "live")
    client.change(six, append={"rows": np.array([[1, 1]]), "labels": ["C"]}, relabel={5: "A"})
    client.upload(six, [[9, 9]], ["D"], mode="append")
    assert client.classify(six, [[1, 1], [9, 9]]).labels == ["C", "D"]
    assert client.classify(six, [1, 1], version="live").labels == ["A"]
    assert client.tags(six) == {"live": 1}
    client.delete_tag(six, "live")
    client.delete_version(six, 1)
    assert [each.version for each in client.versions(six)] == [2, 3]
    client.delete(six)
    assert client.datasets() == []


def test_an_export_imports_as_the_same_dataset(client, six, tmp_path):
    client.export(six, path := tmp_path / "six.parquet")
    assert client.upload("again", path).fingerprint == client.dataset(six).fingerprint
    with pytest.raises(vicinal.NotFound):
        client.export("absent", path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes().startswith(b"PAR1")


def test_grants(client, six, lone_server):
    name, key = lone_server.new_account()
    guest, shared = Client(lone_server.url, key), f"{client.usage().account}:{six}"
    client.grant(six, name)
    assert [(each.account, each.role) for each in client.grants(six)] == [(name, "reader")]
    assert guest.classify(shared, [1, 1]).labels == ["A"]
    client.revoke_grant(six, name)
    with pytest.raises(vicinal.NotFound):
        guest.dataset(shared)


def test_an_admin_manages_another_account(lone_server):
    admin = Client(lone_server.url, lone_server.new_account(admin=True)[1])
    created = admin.create_account(f"{admin.usage().account}-guest")
    assert created.name in [each.name for each in admin.accounts()]
    (key,) = admin.keys(account=created.name)
    admin.expire_key(key.id, datetime.now(UTC), account=created.name)
    with pytest.raises(vicinal.Unauthenticated):
        Client(lone_server.url, created.key).usage()


def test_a_trace_verifies_until_it_is_changed(client, six):
    trace = client.trace(six, [1, 1], k=3, class_weights={"B": 2})
    assert (trace.nearest, client.verify(six, trace).valid) == ([0, 1, 2], True)
    trace.label = "B"
    assert [each.pointer for each in client.verify(six, trace).mismatches] == ["/label"]


def test_an_audit_relabels_once(client):
    labels = np.arange(200) // 100
    labels[50] = 1
    client.upload("line", np.arange(200.0)[:, None], labels)
    audit = client.audit("line")
    assert next(client.job_rows(audit)).id == 50
    assert client.relabel(audit, min_score=0.9).version == 2
    assert [row.label for row in client.rows("line")] == [0] * 100 + [1] * 100
    with pytest.raises(vicinal.Stale, match="Audit it again"):
        client.relabel(audit.id)


def test_jobs_are_waited_for(client, six):
    shares = []
    condensed = client.condense(six, into="small", progress=shares.append)
    assert (condensed.result.n_after, shares[-1]) == (client.dataset("small").n_rows, 1)
    assert len(list(client.job_rows(condensed, where=["kept=true"]))) == condensed.result.n_after
    assert client.edit(six, k=1).result.n_before == 6
    assert client.prototypes(six, 2).result.n_after == 2
    error = client.evaluate(six, ks=[1]).result.scores[0].error
    assert client.cell_errors(six).result.error == error
    assert "<svg" in client.plot_job(condensed)


def test_geometry_and_bounds(client, six):
    assert sum(cell.area for cell in client.voronoi(six, box="0,0,4,4").cells) == pytest.approx(16)
    assert client.plot(six) != client.plot(six, k=3, resolution=16)
    assert client.bounds(2, bayes_error=0.1).upper == pytest.approx(0.18)


def test_a_preview_and_a_layout(client, six):
    preview = client.preview(b"width;kind\n1;plum\n2;pear\n")
    assert [(it.name, it.cells) for it in preview.columns][1] == ("kind", ["plum", "pear"])
    job = client.layout(six, seed=1)
    assert len({(row.x, row.y) for row in client.job_rows(job)}) == 6
    assert "<svg" in client.plot_job(job)
