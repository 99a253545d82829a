import gzip
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

# Each file, with what `classify` adds to it between « and ».
FILES = {
    "plain": "x,y«,label»\n1,1«,A»\n3,2«,B»\n",
    "no header or last newline": "1,1«,A»\n3,2«,B»",
    "mark and CRLF": "\ufeffy;x«;label»\r\n1,0;1,0«;A»\r\n2,0;3,0«;B»\r\n",
    "tabs": "x\ty«\tlabel»\n1\t1«\tA»\n3\t2«\tB»\n",
    "spaces": "  x   y« label»\n  1   1« A»\n  3   2« B»\n",
    "spaces and decimal commas": "1,0 1,0« A»\n3,0 2,0« B»\n",
    "titles and blanks": "Spring\n\nx,y«,label»\n\n1,1«,A»\n,\n\n3,2«,B»\n\n\n",
    "title and no header": "Spring\n1,1«,A»\n3,2«,B»\n",
    "units": "x,y«,label»\n(cm),(cm)\n1,1«,A»\n3,2«,B»\n",
    "announced": "sep=;\nx;y«;label»\n1;1«;A»\n3;2«;B»\n",
    "long cells": 'x,y,"a\nnote"«,label»\n1,1,"one,\n\ntwo"«,A»\n3,2,"=1"«,B»\n',
    "single quotes": "x,y,note«,label»\n1,1,'a,b'«,A»\n3,2,'c'«,B»\n",
    "trailing separators": "x,y«,,label»\n1,1,«,A»\n3,2«,,B»\n0,0,«,A»\n",
    "R row names": '"x" "y"« label»\n"p" 1 1« A»\n"q" 3 2« B»\n',
    "labelled already": "x,y,Label«,label_2»\n1,1,B«,A»\n",
    "JSON Lines": '{"x": 1, "y": 1«, "label": "A"»}\n\n{"y": 2, "x": 3«, "label": "B"»}\n',
    "JSON lists": '[1, 1«, "A"»]\n[3, 2«, "B"»]\n',
    "JSON array": '[\n{"x": 1, "y": 1«, "label": "A"»},\n{"x": 3, "y": 2«, "label": "B"»}\n]\n',
}


def before(marked):
    return "".join(part.rpartition("»")[2] for part in marked.split("«"))


def after(marked):
    return marked.replace("«", "").replace("»", "")


@pytest.mark.parametrize("name", FILES)
def test_only_the_labels_are_added(vicinal, name):
    result = vicinal("classify six -", input=before(FILES[name]).encode())
    assert result.stdout_bytes.decode() == after(FILES[name])


def test_skipped_lines_stay_without_a_label(vicinal):
    marked = "9,9\nx,y«,guess»\n1,1«,A»\nTotal,1\n"
    line = "classify six - --skip-rows 1 --skip-footer 1 --column guess"
    assert vicinal(line, input=before(marked)).stdout == after(marked)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_the_encoding_and_the_compression_are_kept(vicinal, encoding):
    marked = "id,x,y«,label»\nMüller,1,1«,A»\n"
    Path("in.csv.gz").write_bytes(gzip.compress(before(marked).encode(encoding)))
    vicinal("classify six in.csv.gz -o out.csv.gz")
    assert gzip.decompress(Path("out.csv.gz").read_bytes()) == after(marked).encode(encoding)


def test_parquet_stays_parquet(vicinal):
    frame = pd.DataFrame({"x": np.array([1, 3], "int8"), "y": [1.0, 2.0]}, index=["p", "q"])
    frame.to_parquet("in.parquet")
    vicinal("classify six in.parquet -o out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), frame.assign(label=["A", "B"]))


def test_other_formats_become_csv(vicinal):
    book = openpyxl.Workbook()
    for row in (["Spring"], ["x", "y", "note"], [-1.5, 1, "@home"], [], [3, 2, "a,b"]):
        book.active.append(row)
    book.save("in.xlsx")
    assert vicinal("classify six in.xlsx").stdout == (
        'x,y,note,label\n-1.5,1,\'@home,A\n3,2,"a,b",B\n'
    )
    assert "-o out.csv" in vicinal("classify six in.xlsx -o out.xlsx", code=2).stderr
    np.save("in.npy", [[1, 1], [3, 2.5]])
    assert vicinal("classify six in.npy").stdout == "x0,x1,label\n1,1,A\n3,2.5,B\n"


def test_labels_stay_text_in_a_spreadsheet(vicinal):
    vicinal("upload odd -", input='x,label\n0,=1+1\n1,"a,""b"""\n2,b;=1\n')
    assert vicinal("classify odd -", input="x\n0\n1\n2\n").stdout == (
        'x,label\n0,\'=1+1\n1,"a,""b"""\n2,"b;=1"\n'
    )


def test_the_input_is_replaced_only_on_request(vicinal):
    Path("link.csv").symlink_to("six.csv")
    original = Path("six.csv").read_text()
    assert "--overwrite" in vicinal("classify six six.csv -o link.csv", code=2).stderr
    vicinal("classify six six.csv -o six.csv --overwrite -k 2", code=3)
    assert Path("six.csv").read_text() == original
    vicinal("classify six six.csv -o six.csv --overwrite")
    assert Path("six.csv").read_text().startswith("x,y,kind,label\n0,0,A,A\n")


@pytest.mark.parametrize(
    ("row", "label"), [("-1,1", "A"), ("'3, 2'", "B"), ("y=3,x=0.9", "B"), ("0,", "A")]
)
def test_one_row(vicinal, row, label):
    assert vicinal(f"classify six --row {row}").stdout == f"{label}\n"


def test_an_abstention_is_an_empty_cell(vicinal):
    result = vicinal("classify six - --max-distance 1", input="x,y\n0,0\n9,9\n")
    assert result.stdout == "x,y,label\n0,0,A\n9,9,\n"
    assert "No label for 1 row" in result.stderr


def test_warnings_come_with_the_file(vicinal):
    result = vicinal("classify six -", input="x,y\n1,\n3,2\n")
    assert "Warning: 1 of 2 queries lack values" in result.stderr


def test_labels_that_do_not_fit_the_encoding_change_it(vicinal):
    vicinal("upload far -", input="x,label\n0,東\n1,西\n".encode())
    result = vicinal("classify far -", input="id,x\nMüller,1\n".encode("cp1252"))
    assert result.stdout_bytes == "id,x,label\nMüller,1,西\n".encode("utf-8-sig")
    assert "the output is UTF-8" in result.stderr


def test_an_ignored_column_comes_back(vicinal):
    pd.DataFrame({"x": [1], "y": [1], "note": ["hi"]}).to_feather("in.feather")
    assert vicinal("classify six in.feather --ignore note").stdout == "x,y,note,label\n1,1,hi,A\n"


def test_every_command_that_votes_takes_all_the_settings(vicinal):
    settings = """--class-weights '{"B": 9}' --max-distance 5 --min-share 0.5"""
    assert vicinal(f"classify six --row 1,1 -k 5 {settings}").stdout == "B\n"
    request = vicinal.json(f"evaluate six -k 3 {settings}")["request"]
    assert (request["class_weights"], request["max_distance"]) == ({"B": 9}, 5)
    pictures = [vicinal(f"plot six -k 5 -o - {each}").stdout for each in ("", settings)]
    assert pictures[0] != pictures[1]
    vicinal("evaluate six --class-weights B", code=2)


def test_json_is_the_answer_of_the_api(vicinal):
    answer = vicinal.json("classify six --row 1,1 -k 3 --include neighbors")
    assert (answer["labels"], answer["neighbors"]["index"]) == (["A"], [[0, 1, 2]])


def test_a_trace_reads_in_four_steps(vicinal):
    steps = vicinal("trace six --row 1,1 -k 3").stdout.split("\n\n")
    assert [step[:2] for step in steps[:4]] == ["1.", "2.", "3.", "4."]
    assert [line.split()[-2] for line in steps[1].splitlines()[2:]] == list("222844")
    assert steps[4] == "Label: A (a strict majority)\n"
    assert vicinal.json("trace six --row 1,1 -k 3")["nearest"] == [0, 1, 2]
