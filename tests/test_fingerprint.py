from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.versions import LIMITS
from vicinal.dataset import fingerprint
from vicinal.dataset.change import Change
from vicinal.dataset.description import Origin
from vicinal.dataset.fitting import fit_model
from vicinal.dataset.table import Column, Labels, Table
from vicinal.dataset.version import Version
from vicinal.versions.plan import plan_change, plan_whole

COLUMNS = (Column("x"),)


def table_of(numbers, text_ids):
    ids = np.array(list(map(str, numbers)), object) if text_ids else np.array(numbers, np.int64)
    about = pl.DataFrame({"note": [f"n{number}" for number in numbers]}, {"note": pl.String})
    values = np.array(numbers, np.float32)[:, None]
    return Table(
        COLUMNS, values, Labels.of([number % 3 for number in numbers]), ids, metadata=about
    )


@pytest.mark.parametrize("seed", range(16))
def test_any_history_gives_the_fingerprint_of_its_outcome(seed, monkeypatch):
    """With chapters of a few rows, and a size that crosses the line between small and large."""
    for name, n_cells in (("BLOCK", 16), ("CHAPTER", 12), ("LARGE", 240)):
        monkeypatch.setattr(fingerprint, f"_{name}_CELLS", n_cells)
    rng, table = np.random.default_rng(seed), table_of(range(62), seed % 2)
    model = fit_model(COLUMNS, table.values, "sqeuclidean", "none")
    plan = plan_whole(table, model, Origin(), "create")
    version, seen = Version.of(plan.record.description, table, model), set()
    for step in range(1, 40):
        deleted, relabelled, annotated = (
            rng.permutation(len(version))[: rng.integers(3)] for _ in range(3)
        )
        change = Change(
            table_of(range(100 * step, 100 * step + rng.integers(4)), seed % 2),
            relabelled=relabelled,
            new_labels=Labels.of([step] * len(relabelled)),
            deleted=np.union1d(deleted, [0]) if step % 3 == 0 else deleted,
            annotated=annotated,
            annotations=pl.DataFrame(
                {"note": [f"step {step}"] * len(annotated)}, {"note": pl.String}
            ),
        )
        before, plan = version.table(), plan_change(version, plan.record, change, 0, LIMITS)
        version, found = plan.version, plan.record.description.fingerprint
        widened = replace(version.table(), values=version.segments.values())
        assert (
            found == plan_whole(widened, model, Origin(), "create").record.description.fingerprint
        )
        assert found not in seen or before.metadata.equals(widened.metadata)
        seen.add(found)
    assert version.segments.stored().dtype == np.float32
