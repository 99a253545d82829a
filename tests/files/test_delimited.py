import gzip
import re

import numpy as np
import polars as pl
import pytest

from tests.files.samples import CSV, LABELS, NAMES, ROWS, codes_of, read, rows_of
from vicinal.errors import Invalid, Unreadable

SEMICOLONS = CSV.replace(",", ";")
QUOTED = re.sub(r"[^,\n]+", r'"\g<0>"', CSV)

RESPELLINGS = {
    "as it is": CSV,
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "mixed line ends": CSV.replace("\n", "\r", 2),
    "no last line end": CSV.rstrip(),
    "blank lines": "\n" + CSV.replace("pear\n", "pear\n  \n,,,,,\n") + "\n\n",
    "semicolons": SEMICOLONS,
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands spaces": SEMICOLONS.replace("15600", "15\N{NO-BREAK SPACE}600"),
    "thousands commas": CSV.replace("15600", '"15,600"'),
    "quoted": QUOTED,
    "quoted and spaced": QUOTED.replace(",", " , "),
    "single quotes": QUOTED.replace('"', "'"),
    "spaced": CSV.replace(",", " , "),
    "empty last columns": CSV.replace("\n", ",,\n"),
    "comma after the header": CSV.replace("label\n", "label,\n"),
    "comma after each row": CSV.replace("\n", ",\n").replace("label,", "label"),
    "title": "Fruit of the year\n\n" + CSV,
    "padded titles": "Fruit,,,,,\nExported,2024-01-01,,,,\n" + CSV,
    "comments": "# one, two, three, four, five, six\n# more\n" + CSV,
    "units": CSV.replace("label\n", "label\n(cm),(g),,,,\n"),
    "bare units": CSV.replace("label\n", "label\ncm,g,,,,\n"),
    "announced separator": "sep=;\n" + SEMICOLONS,
    "code fence": f"```csv\n{CSV}```\n",
    "other minus": CSV.replace("-2.25", "\N{MINUS SIGN}2.25"),
    "accounting minus": CSV.replace("-2.25", "(2.25)"),
    "exponents": CSV.replace("1200", "1.2E+03"),
    "NA": CSV.replace("\n,", "\nNA,"),
    "question mark": CSV.replace("\n,", "\n ?,"),
    "upper-case truth": CSV.replace("true", "TRUE"),
    "day first": re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3/\2/\1", CSV),
    "month first": re.sub(r"(\d{4})-0?(\d+)-0?(\d+)", r"\2/\3/\1", CSV),
    "month names": CSV.replace("2024-01-15", "15 Jan 2024"),
    "combining accent": CSV.replace("ü", "u\N{COMBINING DIAERESIS}"),
    "BOM": CSV.encode("utf-8-sig"),
    "UTF-16": CSV.encode("utf-16"),
    "Windows-1252": CSV.encode("cp1252"),
    "gzip": gzip.compress(CSV.encode(), mtime=0),
}


@pytest.mark.parametrize("name", RESPELLINGS)
def test_a_respelled_file_reads_the_same(name):
    table = read(RESPELLINGS[name]).table
    assert [column.name for column in table.columns] == NAMES
    assert rows_of(table) == ROWS
    assert table.labels.tolist() == LABELS


def test_the_reading_says_what_was_detected_skipped_and_filled_in():
    text = "Fruit\n\n" + SEMICOLONS.replace(".", ",").replace("\n", ";\n")
    imported = read(text.encode("cp1252"))
    reading = imported.reading
    assert (reading.encoding, reading.separator, reading.decimal) == ("cp1252", ";", ",")
    assert (reading.label_column, reading.label_reason) == ("label", "name")
    assert [(s.line, s.reason) for s in reading.skipped_lines] == [(1, "title"), (2, "blank")]
    assert [(c.index, c.reason) for c in reading.ignored_columns] == [(6, "empty")]
    assert reading.missing_cells == {"width": 1}
    assert codes_of(imported.warnings) == ["skipped_lines"]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,a\n3,4.25,b\n",
        "  1.5   2     a\n  3     4.25  b\n",
        "1,5 2 a\r\n3 4,25 b\r\n",
        "1.5\t2\t\ta\n3\t4.25\tb",
        "A title\n1.5,2,a\n3,4.25,b\n",
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(text):
    imported = read(text)
    assert not imported.reading.header
    assert rows_of(imported.table) == [[1.5, 2], [3, 4.25]]
    assert [column.name for column in imported.table.columns] == ["x0", "x1"]


@pytest.mark.parametrize("header", ["# a b kind", "0 1 2", "2019 2020 class"])
def test_unusual_headers_are_recognised(header):
    assert rows_of(read(f"{header}\n1 2 u\n3 4 v\n").table) == [[1, 2], [3, 4]]


def test_a_header_over_text_is_a_guess_that_can_be_overridden():
    text = "colour,kind\nred,a\nblue,b\nred,a\n"
    assert codes_of(read(text).warnings) == ["header_guessed"]
    assert len(read(text).table) == 3
    assert len(read(text, header=False).table) == 4
    assert len(read(text.partition("\n")[2]).table) == 3


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("3,4", "2 cells, not 3"),
        ("3,4,b,9", "4 cells, not 3"),
        ('3,4,"b', "quote"),
        ("3,4.5.6,b", "'4.5.6' is not a number"),
        ("3,inf,b", "too large"),
        ("3,1e200,b", "too large"),
        ("3,9007199254740993,b", "cannot hold"),
        ("3,4,", "skip_unlabeled=true"),
        ("3,4,b\0", "NUL"),
    ],
)
@pytest.mark.parametrize("n_before", [3, 500])
def test_a_bad_row_is_refused_at_its_line(bad, message, n_before):
    text = 'u,v,label\n1,2,"two\nlines"\n\n' + "1,2,a\n" * n_before + f"{bad}\n1,2,a\n"
    with pytest.raises(Invalid, match=message) as caught:
        read(text)
    assert caught.value.faults[0].line == n_before + 5


def test_a_short_row_is_not_taken_for_missing_cells():
    rows = "label,u,v\n" + "a,1,2\n" * 300 + "b,3,\n"
    assert rows_of(read(rows).table)[-1] == [3, None]
    with pytest.raises(Invalid, match="Line 303"):
        read(rows + "b,3\n")


def test_doubled_separators_collapse_only_if_that_alone_fixes_the_widths():
    assert read("1\t2\ta\n3\t\t4\tb\n5\t6\ta\n").reading.collapsed_separators
    assert rows_of(read("1\t2\ta\n3\t\tb\n5\t6\ta\n").table)[1] == [3, None]
    with pytest.raises(Invalid, match="Line 2"):
        read("1\t2\ta\n3\t\t4\tb\n5\t\ta\n7\t8\tb\n")


def test_a_row_of_totals_needs_a_decision():
    text = "label,mass\na,1\nb,2\nTotal,3\n"
    with pytest.raises(Invalid, match="skip_footer=1"):
        read(text)
    assert read(text, skip_footer=1).table.labels.tolist() == ["a", "b"]
    assert len(read(text, skip_footer=0).table) == 3


def test_options_override_the_layout():
    text = 'odd "title\n1,2,3\nu:kind\n1,500:Ж\n'.encode("cp1251")
    table = read(text, skip_rows=2, separator=":", decimal=".", encoding="cp1251").table
    assert (rows_of(table), table.labels.tolist()) == ([[1500]], ["Ж"])


def test_text_that_starts_like_a_zlib_stream_is_text():
    assert rows_of(read("x^2,label\n4,a\n").table) == [[4]]


@pytest.mark.parametrize("text", ["", "\n \n", "u,v,label\n"])
def test_a_file_needs_rows(text):
    with pytest.raises(Invalid, match="no rows"):
        read(text)


def test_utf16_without_a_mark_names_the_option():
    with pytest.raises(Unreadable, match="encoding=utf-16-le"):
        read(CSV.encode("utf-16-le"))


def test_a_clean_file_is_parsed_once_and_exactly(monkeypatch):
    values = np.random.default_rng(0).normal(size=(2000, 4))
    frame = pl.DataFrame(values).with_columns(kind=pl.int_range(pl.len()) % 3)
    schemas, read_csv = [], pl.read_csv

    def spy(*args, **options):
        schemas.append(list(options["schema"].values()))
        return read_csv(*args, **options)

    monkeypatch.setattr(pl, "read_csv", spy)
    table = read(frame.write_csv() + "\n").table
    assert schemas == [[pl.Float64] * 4 + [pl.String]]
    assert table.values.tobytes() == values.tobytes()
    assert table.values.flags.c_contiguous
    assert table.labels.classes == (0, 1, 2)
