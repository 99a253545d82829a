"""Which column holds the labels, and which columns are no features."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.files.samples import LIMITS, codes_of, npy, npz, read, written
from vicinal.errors import Invalid
from vicinal.files.formats import read_grid
from vicinal.files.grid import Context
from vicinal.files.roles import assign_roles
from vicinal.schemas.reading import ReadOptions

N = 60
RNG = np.random.default_rng(0)
SIZES = [n * 7 % 11 + 0.5 for n in range(N)]
LABELS = list("ab") * (N // 2)
COUNT = list(range(1, N + 1))
NAMES = [f"firm_{n}" for n in range(N)]
LONG = np.sort(RNG.choice(np.arange(1_000_000, 1_400_000), N, replace=False)).tolist()
SHUFFLED = RNG.permutation(LONG).tolist()


def csv(header=True, **columns):
    return pl.DataFrame(columns).write_csv(include_header=header)


def beside_sizes(name, cells):
    return csv(bool(name), **{name or "unnamed": cells}, size=SIZES, label=LABELS)


def as_metadata(imported):
    return [(column.index, column.reason) for column in imported.reading.metadata_columns]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Serial No.", COUNT),
        ("Lfd", COUNT),
        ("", COUNT),
        ("", [n + 500 for n in COUNT]),
        ("", RNG.permutation(COUNT).tolist()),
        ("", SHUFFLED),
        ("accountNumber", SHUFFLED),
        ("firm", NAMES),
        ("", NAMES),
    ],
)
def test_serial_numbers_and_names_become_the_ids(name, cells):
    imported = read(beside_sizes(name, cells))
    assert (imported.table.ids.tolist(), imported.table.values.T.tolist()) == (cells, [SIZES])
    assert "type= keeps" in imported.warnings[0].message


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("Serial No.", [1, *COUNT[:-1]], "serial_number"),
        ("Sample Number", COUNT[:20] * 3, "serial_number"),
        ("", [*LONG[30:], *LONG[:27], *LONG[:3]], "serial_number"),
        ("firm", NAMES[:-4] + NAMES[:4], "name"),
        ("", NAMES[:-4] + NAMES[:4], "name"),
        ("Last name", NAMES[:40] + NAMES[:20], "name"),
        ("story", [f"It was the {n}th of its kind" for n in range(N)], "free_text"),
        ("Comments", ["No blood was taken", None, None] * 20, "free_text"),
    ],
)
def test_those_that_cannot_be_ids_are_metadata_unless_given_a_type(name, cells, reason):
    text = beside_sizes(name, cells)
    imported = read(text)
    assert (imported.table.ids, as_metadata(imported)) == (None, [(0, reason)])
    assert "type= keeps" in imported.warnings[0].message
    assert len(read(text, type=["0:categorical"]).table.columns) == 2


def test_a_serial_number_beside_an_index_is_metadata():
    text = ",Serial No.,score,label\n0,1,0.5,a\n1,2,7.5,b\n2,3,3.5,a\n"
    assert as_metadata(read(text)) == [(1, "serial_number")]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("fnlwgt", SHUFFLED),
        ("population", LONG),
        ("year", [n + 1950 for n in COUNT]),
        ("x", COUNT),
        ("number of rooms", COUNT[:6] * 10),
        ("floor number", RNG.integers(1, 9, N).tolist()),
        ("Reynolds number", [n + 1_000_000 * (at % 2) for at, n in enumerate(SHUFFLED)]),
        ("", [n + 1_000_000 * (at % 2) for at, n in enumerate(SHUFFLED)]),
        ("", [n // 100 * 100 for n in SHUFFLED]),
        ("", sorted(RNG.integers(100, 900, N).tolist())),
        ("", list(range(10)) * 6),
        ("town", NAMES[:20] * 3),
        ("name", NAMES[:3] * 20),
        ("picked", [f"20{n:02}-01-15" for n in COUNT]),
    ],
)
def test_measurements_and_categories_stay_features(name, cells):
    assert len(read(beside_sizes(name, cells)).table.columns) == 2


def test_what_a_program_sends_as_a_matrix_is_all_features():
    frame = pl.DataFrame({"x0": NAMES, "x1": ["a", "A"] * 30, "label": LABELS})
    assert [len(c.categories) for c in read(written(frame.write_parquet)).table.columns] == [N, 2]
    imported = read(npz(X=np.column_stack([COUNT, SIZES]), y=LABELS))
    assert (len(imported.table.columns), codes_of(imported.warnings)) == (2, ["row_counter"])


def test_a_count_is_kept_if_it_is_all_there_is_but_text_is_refused():
    assert read(csv(False, n=COUNT, label=LABELS)).table.values[:, 0].tolist() == COUNT
    with pytest.raises(Invalid, match=r"no feature column.*as names.*'firm'"):
        read(csv(firm=NAMES, label=LABELS))


@pytest.mark.parametrize(
    ("role", "reason"), [("meta", "declared"), ("ignore", "declared"), ("weight", "weight")]
)
def test_a_role_that_the_file_declares_holds_unless_a_type_is_given(role, reason):
    def roles(**options):
        context = Context(ReadOptions(**options), LIMITS, None)
        grid = read_grid(b"v,kind,w\n1,a,0.5\n2,b,1.5\n", context)
        grid.columns[2] = replace(grid.columns[2], role=role)
        return assign_roles(grid, context)

    aside = roles().ignored if role == "ignore" else roles().metadata
    assert (roles().label, roles().features, aside) == (1, [0], {2: reason})
    assert roles(type=["w:numeric"]).features == [0, 2]


def test_tables_are_told_from_bare_arrays():
    structured = np.array([(1.5, 0)], [("v", float), ("label", int)])
    tables = ["1,2,a\n", '{"v": 1, "label": 0}\n', npy(structured)]
    arrays = [npy(np.ones((2, 2))), npz(X=[[1]], y=[0]), "1 1:2\n", "[1, 2]\n[3, 2]\n"]
    assert [read(data).is_table for data in tables + arrays] == [True] * 3 + [False] * 4


GRADES = [RNG.integers(1, 6, N).tolist() for _ in range(4)]


@pytest.mark.parametrize(
    ("text", "candidates"),
    [
        (csv(shape=LABELS, w=SIZES, edges=GRADES[0]), "'shape', 'edges'"),
        (csv(w=SIZES, shape=LABELS, flag=[0, 1, 1] * 20), "'shape', 'flag'"),
        (csv(species=LABELS, w=SIZES, sex=list("fmm") * 20), "'species', 'sex'"),
        (csv(False, a=[0, 1] * 30, b=GRADES[0], c=GRADES[1], d=GRADES[2]), "'0', '3'"),
        (csv(False, digit=GRADES[0], a=SIZES, b=[0] * N), "'0', '2'"),
        (csv(w=SIZES, sort=LABELS, state=["ok"] * N), "'sort', 'state'"),
    ],
    ids=range(6),
)
def test_the_last_column_is_refused_if_another_is_as_likely(text, candidates):
    with pytest.raises(Invalid, match=f"any of {candidates} may hold"):
        read(text)
    assert read(text, label="-1").reading.label_reason == "option"


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        (csv(rooms=GRADES[0], w=SIZES, sort=LABELS), []),
        (csv(sex=LABELS, w=SIZES, outcome=[0, 1, 1] * 20), []),
        (csv(sex=LABELS, w=SIZES, sort=list("pqq") * 20), ["label_guessed"]),
        (csv(w=SIZES, sort=["p"] * N), ["label_guessed"]),
    ],
    ids=range(4),
)
def test_the_last_column_is_taken_and_any_doubt_is_stated(text, codes):
    imported = read(text)
    assert (imported.reading.label_reason, codes_of(imported.warnings)) == ("last_column", codes)


def test_remarks_after_the_labels_are_not_taken_for_them():
    imported = read(csv(w=SIZES, sort=LABELS, Remarks=["ok", "checked"] * 30))
    assert (imported.reading.label_column, as_metadata(imported)) == ("sort", [(2, "free_text")])


@pytest.mark.parametrize("values", [RNG.normal(size=N).round(3).tolist(), SHUFFLED])
def test_a_measurement_is_the_label_only_if_it_is_named(values):
    text = csv(w=SIZES, target=values)
    with pytest.raises(Invalid, match=r"'target' looks like a measurement.*label=target"):
        read(text)
    assert len(read(text, label="target").table.labels.classes) == len(set(values))


def test_a_regression_is_refused_in_formats_that_fix_the_label():
    with pytest.raises(Invalid, match="measurement"):
        read("".join(f"{n / 7} 1:{n}\n" for n in COUNT))


@pytest.mark.parametrize("values", [COUNT, [0.5, 1.0, 1.5] * 20, NAMES])
def test_many_classes_or_a_few_fractions_are_no_measurement(values):
    assert len(read(csv(w=SIZES, label=values)).table.labels.classes) == len(set(values))
