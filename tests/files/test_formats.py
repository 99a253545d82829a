import gzip
import io
import random
import tracemalloc
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from tests.files import samples
from tests.files.fuzz import exercise, seeds
from tests.files.samples import LABELS, NAMES, ROWS, npy, npz, read, rows_of, written, xlsx
from vicinal.errors import Invalid, TooLarge, Unreadable
from vicinal.settings import Limits

FILES = {
    "xlsx": lambda: xlsx(fruit=[["Fruit"], [], [*NAMES, "label"], *samples.typed_rows()]),
    "parquet": lambda: written(samples.frame().write_parquet),
    "xls": lambda: samples.xls(fruit=[["Fruit"], [], [*NAMES, "label"], *samples.typed_rows()]),
    "ods": lambda: samples.ods(fruit=[["Fruit"], [], [*NAMES, "label"], *samples.typed_rows()]),
    "feather": lambda: written(samples.frame().write_ipc),
    "jsonl": lambda: samples.frame().write_ndjson(),
}


@pytest.mark.parametrize("format", FILES)
def test_typed_formats_read_like_the_csv(format):
    imported = read(FILES[format]())
    assert imported.reading.format == format
    assert imported.table.columns == read(samples.CSV).table.columns
    assert (rows_of(imported.table), imported.table.labels.tolist()) == (ROWS, LABELS)


def test_a_json_array_reads_like_json_lines():
    assert rows_of(read(samples.frame().write_json()).table) == ROWS


def test_json_lines_keep_their_types_and_name_a_bad_line():
    text = '{"v": 1, "label": "1"}\n\n{"w": "7", "label": "2"}\n'
    table = read(text).table
    assert (rows_of(table), table.labels.classes) == ([[1, None], [None, "7"]], ("1", "2"))
    with pytest.raises(Invalid, match="Line 4"):
        read(text + '{"v": [1]}\n')


def test_parquet_from_pandas():
    frame = pd.DataFrame(
        {
            "price": [Decimal("1.25"), None],
            "at": pd.to_datetime(["2024-01-15 10:00", None]).tz_localize("Europe/Paris"),
            "nested": [["u"], ["v"]],
            "label": pd.Categorical(["1", "2"]),
        },
        index=["a", "b"],
    )
    data = written(frame.to_parquet)
    with pytest.raises(Invalid, match="ignore="):
        read(data)
    table = read(data, ignore=["nested"]).table
    assert rows_of(table) == [[1.25, "2024-01-15T09:00:00Z"], [None, None]]
    assert (table.ids.tolist(), table.labels.classes) == (["a", "b"], ("1", "2"))


def test_arff():
    table = read(samples.ARFF).table
    assert rows_of(table) == [
        [1.5, 1200, "2024-01-15", "dark, blue"],
        [None, 3400, "2024-02-20", "green"],
        [0, 7, "2024-03-05", "red"],
    ]
    assert table.labels.tolist() == ["pear", "apple", "pear"]


def test_libsvm():
    table = read(samples.LIBSVM).table
    assert rows_of(table) == [[0.5, 0, 2], [0, -0.1, 0], [0, 0, 0]]
    assert table.labels.tolist() == ["+1", "-1", "+1"]
    assert rows_of(read("1 0:4 1:5\n").table) == [[4, 5]]
    with pytest.raises(Invalid, match="Line 4"):
        read(samples.LIBSVM + "1 2:x\n")


def test_numpy_files():
    table = read(npz(X=np.array([[1, 2], [3, 4]], ">i2"), y=["1", "2"], ids=[7, 5])).table
    assert rows_of(table) == [[1, 2], [3, 4]]
    assert (table.labels.classes, table.ids.tolist()) == (("1", "2"), [7, 5])
    table = read(npy(np.asfortranarray([[0.5, 1.0], [np.nan, 0.0]]))).table
    assert (rows_of(table), table.labels.tolist()) == ([[0.5], [None]], [1, 0])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": np.array([[{}]]), "y": [1]}, "pickled"),
        ({"X": [[1.0]], "y": [1, 2]}, "each of 1 rows"),
        ({"a": [[1.0]], "b": [1]}, "X and y"),
        ({"X": [[2**53 + 1]], "y": [1]}, "cannot hold"),
        ({"X": np.zeros((1, 1, 1)), "y": [1]}, "rows and columns"),
    ],
)
def test_a_bad_npz_is_refused(arrays, message):
    with pytest.raises(Invalid, match=message):
        read(npz(**arrays))


def test_a_cut_off_file_is_unreadable():
    typed = (FILES[format]() for format in ("parquet", "feather", "ods"))
    for whole in (gzip.compress(b"1,a\n" * 99), npy(np.ones((9, 2))), *typed):
        with pytest.raises(Unreadable):
            read(whole[:-9])


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    return written(book.save)


def repeated_shared_string():
    sheet = '<row><c t="s"><v>0</v></c></row>' * 1000
    parts = {"xl/workbook.xml": "<a/>", "xl/sheet.xml": f"<a>{sheet}</a>"}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'a' * 30_000}</t></si></sst>")
        for name, xml in parts.items():
            archive.writestr(name, xml)
    return buffer.getvalue()


def repeated_ods(rows=1, columns=1, text="a"):
    return samples.ods_of(
        f'<table:table table:name="a"><table:table-row table:number-rows-repeated="{rows}">'
        f'<table:table-cell office:value-type="string" table:number-columns-repeated="{columns}">'
        f"<text:p>{text}</text:p></table:table-cell></table:table-row></table:table>"
    )


BOMBS = {
    "zip": lambda: samples.zipped({"a.csv": b"0,a\n" * 5_000_000}),
    "ods with repeated cells": lambda: repeated_ods(10**6, 10**4),
    "ods with a repeated string": lambda: repeated_ods(1000, text="a" * 30_000),
    "ods with repeated spaces": lambda: repeated_ods(text='<text:s text:c="9000000000"/>'),
    "xls with a far cell": lambda: samples.xls(a=[[1], *[[]] * 9000, [None] * 255 + [1]]),
    "xls with a repeated string": lambda: samples.xls(a=[["a" * 30_000, 1]] * 1000),
    "xlsx with a long merged text": lambda: xlsx(
        a=[[samples.Merged("a" * 30_000, down=1000), 1], *[[None, 1]] * 999]
    ),
    "gzip": lambda: gzip.compress(b"0,a\n" * 5_000_000),
    "npz": lambda: npz(X=np.zeros((3_000_000, 1)), y=[0]),
    "xlsx with a far cell": far_cell,
    "xlsx with a repeated string": repeated_shared_string,
    "parquet": lambda: written(pl.select(v=pl.repeat(0, 2_000_000), y=0, w=0).write_parquet),
    "libsvm": lambda: "1 16000:1\n" * 1000,
    "libsvm with a far index": lambda: "1 999999999999:1\n",
    "jsonl": lambda: "".join(f'{{"k{at}": 1}}\n' for at in range(5000)),
    "arff": lambda: "@attribute a real\n" * 2000 + "@data\n" + "{}\n" * 9000,
    "csv of blank lines": lambda: ("1," * 999 + "a\n") * 300 + "\n" * 100_000,
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_of_a_huge_table_is_refused_before_the_memory_is_spent(name):
    data = samples.as_bytes(BOMBS[name]())
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge):
            read(data, Limits(max_expanded_bytes=5_000_000, max_cells=1_000_000))
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("save", [pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
@pytest.mark.parametrize("compression", ["lz4", "zstd"])
def test_feather_is_measured_before_arrow_expands_it(save, compression):
    # Arrow never sees the ignored column as text, so only the buffer's size can give it away.
    frame = pl.DataFrame({"long": ["a" * 9_000_000], "v": [1], "label": ["a"]})
    data = save(frame, None, compression=compression).getvalue()
    assert rows_of(read(data, ignore=["long"]).table) == [[1]]
    with pytest.raises(TooLarge, match="MAX_EXPANDED_BYTES"):
        read(data, Limits(max_expanded_bytes=5_000_000), ignore=["long"])


@pytest.mark.parametrize("format", ["xlsx", "parquet", "jsonl"])
def test_a_zip_of_one_table_is_read(format):
    members = {"data/": "", "data/t": FILES[format](), "__MACOSX/data/._t": "x", ".DS_Store": "x"}
    imported = read(samples.zipped(members))
    assert (imported.reading.format, imported.reading.compression) == (format, "zip")
    assert rows_of(imported.table) == ROWS


@pytest.mark.parametrize(
    ("members", "method", "message"),
    [
        ({"a.csv": "1,a", "b.csv": "1,a"}, zipfile.ZIP_DEFLATED, "holds 'a.csv', 'b.csv'"),
        ({}, zipfile.ZIP_DEFLATED, "holds nothing"),
        ({"a.csv": "1,a"}, zipfile.ZIP_BZIP2, "deflate"),
        ({"a.zip": samples.zipped({"a.csv": "1,a"})}, zipfile.ZIP_STORED, "compressed twice"),
        ({"xl/workbook.bin": "", "b": ""}, zipfile.ZIP_STORED, "xlsb"),
    ],
)
def test_any_other_zip_is_refused_with_the_cause(members, method, message):
    with pytest.raises(Unreadable, match=message):
        read(samples.zipped(members, method))


def test_an_npy_header_in_utf8():
    names = ["größe", "重さ\N{ZERO WIDTH SPACE}", "label"]
    array = np.array([(1.5, 2, 0), (3, 4, 1)], [(name, "f8") for name in names])
    table = read(written(lambda to: np.lib.format.write_array(to, array, version=(3, 0)))).table
    assert (samples.names_of(table), rows_of(table)) == (names[:2], [[1.5, 2], [3, 4]])


@pytest.mark.parametrize(
    ("setting", "needed"),
    [("max_rows", 4), ("max_columns", 5), ("max_cells", 20), ("max_classes", 3)],
)
def test_limits_are_exact(setting, needed):
    assert len(read(samples.CSV + "\n\n", Limits(**{setting: needed})).table) == 4
    with pytest.raises(TooLarge, match=setting.upper()):
        read(samples.CSV, Limits(**{setting: needed - 1}))


def test_damaged_files_are_read_or_refused_in_our_own_words():
    rng, outcomes = random.Random(0), set()
    for seed in seeds():
        for _ in range(12):
            data = bytearray(seed)
            for _ in range(rng.randint(1, 3)):
                data[rng.randrange(len(data))] = rng.choice(b"\0\n\",;'-9e{\xff")
            outcomes.add(exercise(bytes(data)))
    assert outcomes == {True, False}


def test_the_decimal_option_leaves_typed_numbers_alone():
    book = xlsx(cover=[["Read me"]], data=[["v", "y"], [1.234, 0], ["1.234,5", 1]])
    assert rows_of(read(book, decimal=",").table) == [[1.234], [1234.5]]
    assert rows_of(read(book).table) == [[1.234], [1234.5]]
    lines = '```json\n{"v": 1.234, "y": 0}\n```\n'
    assert rows_of(read(lines, decimal=",").table) == [[1.234]]
