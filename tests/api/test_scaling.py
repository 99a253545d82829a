import numpy as np
import pytest

from tests.api.caller import npz


def small_signal(n_rows=300, rare=0.5, seed=0):
    """The class shows in a column of small numbers, beside large ones that mean nothing."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(n_rows) < rare).astype(int)
    return np.column_stack(
        [labels + rng.normal(0, 0.1, n_rows), rng.normal(0, 1e5, n_rows)]
    ), labels


def as_csv(rows, labels):
    return "\n".join(
        ["a,b,label", *(f"{a},{b},{y}" for (a, b), y in zip(rows, labels, strict=True))]
    )


@pytest.mark.parametrize(("n_rows", "rare"), [(40, 0.5), (300, 0.5), (20_000, 0.005)])
def test_a_table_is_scaled_where_that_is_clearly_better(api, n_rows, rare):
    dataset = api.upload("table", as_csv(*small_signal(n_rows, rare)))
    assert (dataset["scaling"], dataset["warnings"]) == ("standard", [])


def test_a_table_stays_unscaled_where_scaling_would_raise_noise_or_change_little(api):
    rows, labels = small_signal()
    rows[:, 1] /= 1e9
    assert api.upload("faint", as_csv(rows, labels))["scaling"] == "none"
    rows[:, 1] *= 5000
    assert api.upload("even", as_csv(rows, labels))["scaling"] == "none"


def test_bare_arrays_are_coordinates_unless_asked(api):
    rows, labels = small_signal()
    assert api.create("lists", rows, labels)["scaling"] == "none"
    assert api.upload("npz", npz(X=rows, y=labels))["scaling"] == "none"
    assert api.create("asked", rows, labels, scaling="auto")["scaling"] == "standard"
    assert api.create("named", rows, labels, columns=["a", "b"])["scaling"] == "standard"
    objects = [{"a": a, "b": b} for a, b in rows.tolist()]
    assert api.create("objects", objects, labels)["scaling"] == "standard"


def test_a_stored_dataset_keeps_its_scaling(api):
    file = as_csv(*small_signal())
    api.upload("raw", file, scaling="none")
    assert api.upload("raw", file, mode="replace")["scaling"] == "none"
    assert api.upload("raw", file, mode="append")["scaling"] == "none"
    assert api.upload("raw", file, mode="replace", scaling="auto")["scaling"] == "standard"


@pytest.mark.parametrize("scaling", ["standard", "minmax"])
@pytest.mark.parametrize(
    ("usual", "rounded"),
    [(0.3, 0.1 + 0.2), (1e9 / 3, 1e9 / 3 + 1e-7), (0.3, float(np.float32(0.3)))],
)
def test_a_spread_that_is_only_rounding_is_a_constant(api, scaling, usual, rounded):
    rows = [[x, usual] for x in (0, 1, 2, 8, 9)] + [[10, rounded]]
    api.create("flat", rows, "aaabbb", scaling=scaling)
    assert api.classify("flat", [[1, usual + 0.01], [9, usual - 0.01]])["labels"] == ["a", "b"]


def test_the_answer_says_what_was_filled_in(api):
    rows = [{"width": w, "weight": 100 + w, "skin": "smooth"} for w in (1, 2, 6)]
    api.create("fruit", rows, "aab")
    assert api.classify("fruit", rows)["warnings"] == []
    [warning] = api.classify("fruit", [{"width": 7.8}, rows[0]])["warnings"]
    assert warning["code"] == "filled_in"
    for words in ("1 of 2 queries", "'weight' as its median, 102", "'skin' as a category"):
        assert words in warning["message"]
