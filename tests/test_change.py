import numpy as np
import pytest

from tests.versions import version_of
from vicinal.dataset.change import Change, combine
from vicinal.dataset.segments import Segment, Segments
from vicinal.dataset.table import Column, Labels, Table
from vicinal.store import codec


def table_of(rows):
    """From (id, label) pairs. A row's value is its id."""
    ids = np.array([id_ for id_, _ in rows], np.int64)
    return Table((Column("x"),), ids[:, None] * 1.0, Labels.of([label for _, label in rows]), ids)


@pytest.mark.parametrize("seed", range(30))
def test_stored_changes_add_up_to_what_they_do_to_a_list(seed):
    rng = np.random.default_rng(seed)
    rows = [(id_, "abc"[id_ % 3]) for id_ in range(8)]
    ids, labels = zip(*rows, strict=True)
    first, changes = version_of([[id_] for id_ in ids], labels), []
    for step in range(1, 8):
        added = [(100 * step + i, "bdx"[i]) for i in range(rng.integers(4))]
        relabelled, deleted = (rng.permutation(len(rows))[: rng.integers(3)] for _ in range(2))
        deleted = deleted[: len(rows) - 1]
        labels = [str(label) for label in rng.choice(list("aez"), len(relabelled))]
        change = Change(table_of(added), {}, relabelled, Labels.of(labels), deleted)
        changes.append(codec.decode_change(memoryview(b"".join(codec.encode_change(change)))))

        for position, label in zip(relabelled, labels, strict=True):
            rows[position] = rows[position][0], label
        rows = [row for position, row in enumerate(rows) if position not in deleted] + added
        found, expected = first.changed(combine(changes), first.description).table(), table_of(rows)
        assert found.ids.tolist() == found.values[:, 0].tolist() == expected.ids.tolist()
        assert found.labels.classes == expected.labels.classes
        assert found.labels.tolist() == expected.labels.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_appends_share_the_index_of_what_came_before_and_search_like_a_fresh_copy(seed):
    rng = np.random.default_rng(seed)
    first = version = version_of(rng.integers(0, 50, (20_000, 1)), ["a"] * 20_000)
    large = first.training.index.parts[0]
    for _ in range(12):
        ids = range(len(version), len(version) + rng.integers(1, 200))
        added = table_of([(id_, "b") for id_ in ids])
        version = version.changed(Change(added), first.description)
        assert version.n_unindexed < 2500
        assert version.training.index.parts[0] is large
    assert len(version.segments.all) <= 3
    table, queries = version.table(), rng.uniform(0, len(version), (50, 1))
    assert table.ids.tolist() == list(range(len(version)))
    picks = rng.integers(len(version), size=(9, 2))
    assert (version.segments.values(picks) == table.values[picks]).all()
    fresh = version_of(table.values, table.labels.tolist())
    found, expected = (each.training.index.nearest(queries, 3) for each in (version, fresh))
    assert all(map(np.array_equal, found, expected, strict=True))


@pytest.mark.parametrize("kind", [np.int64, object])
def test_ids_are_found_among_the_living_though_they_are_used_again(kind):
    rng, spell = np.random.default_rng(0), str if kind is object else int

    def segment(ids):
        return Segment(np.zeros((len(ids), 1)), np.array(ids, kind))

    everyone = [spell(number) for number in range(3000)]
    alive = everyone[:2900]
    segments = Segments((segment(alive),))
    for _ in range(20):
        gone = np.sort(rng.choice(len(alive), 30, replace=False))
        alive = np.delete(np.array(alive, kind), gone).tolist()
        back = rng.permutation(sorted(set(everyone) - set(alive)))[:20].tolist()
        segments, alive = segments.without(gone).appended(segment(back)), alive + back
        assert segments.indices_of(everyone) == {id_: index for index, id_ in enumerate(alive)}
