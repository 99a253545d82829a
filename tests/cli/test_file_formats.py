from pathlib import Path

import polars as pl

from tests.files import samples


def test_a_zipped_table_is_labelled(vicinal):
    Path("in.zip").write_bytes(samples.zipped({"in.csv": "x,y\n1,1\n3,2\n"}))
    assert vicinal("classify six in.zip").stdout == "x,y,label\n1,1,A\n3,2,B\n"


def test_declaring_rows_stay_as_they_are(vicinal):
    declaring = "continuous\tcontinuous\nunit=cm\t\n"
    Path("in.tab").write_text(f"x\ty\n{declaring}1\t1\n3\t2\n")
    assert vicinal("classify six in.tab").stdout == f"x\ty\tlabel\n{declaring}1\t1\tA\n3\t2\tB\n"


def test_feather_becomes_csv(vicinal):
    frame = pl.DataFrame({"x": [1, 3], "y": [1, 2]})
    frame.write_ipc("in.feather")
    assert vicinal("classify six in.feather").stdout == "x,y,label\n1,1,A\n3,2,B\n"
    assert "-o out.csv" in vicinal("classify six in.feather -o out.feather", code=2).stderr
