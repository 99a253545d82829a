import numpy as np
import pytest

from vicinal.change import Change, combine
from vicinal.store import codec
from vicinal.table import Column, Labels, Table


def table_of(rows):
    """From (id, label) pairs. A row's value is its id."""
    ids = np.array([id_ for id_, _ in rows], np.int64)
    return Table((Column("x"),), ids[:, None] * 1.0, Labels.of([label for _, label in rows]), ids)


@pytest.mark.parametrize("seed", range(30))
def test_stored_changes_add_up_to_what_they_do_to_a_list(seed):
    rng = np.random.default_rng(seed)
    rows = [(id_, "abc"[id_ % 3]) for id_ in range(8)]
    first, changes = table_of(rows), []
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
        found, expected = combine(changes).apply(first), table_of(rows)
        assert found.ids.tolist() == found.values[:, 0].tolist() == expected.ids.tolist()
        assert found.labels.classes == expected.labels.classes
        assert found.labels.tolist() == expected.labels.tolist()
