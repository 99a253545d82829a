from pathlib import Path

import numpy as np
import pytest

NOTES = """id,customer,text,embedding,label
a,acme,Where is my parcel,"[1, 0, 0]",delivery
b,acme,I was charged twice,"[0, 1, 0]",billing
c,zeta,The parcel is late,"[0.9, 0.1, 0]",late
d,zeta,Send the invoice,"[0, 0.9, 0.1]",billing
"""


@pytest.fixture
def notes(vicinal):
    Path("notes.csv").write_text(NOTES)
    assert "embedding (vector of 3)" in vicinal("upload notes notes.csv").stdout
    return vicinal


def test_upload_tunes_and_then_a_query_needs_no_options(vicinal):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(400, 5)) * [1, 30, 30, 30, 30]
    lines = (f"{','.join(map(str, row))},{'in' if abs(row[0]) < 0.7 else 'out'}" for row in rows)
    Path("band.csv").write_text("band,a,b,c,d,label\n" + "\n".join(lines))
    told = vicinal("upload band band.csv --tune").stdout
    assert "columns      band" in told
    assert "Stored as version 2." in told
    assert vicinal("classify band --row 0,50,50,50,50").stdout == "in\n"
    assert "Label set: out." in vicinal("classify band --row 2,0,0,0,0 --coverage 0.98").stderr
    assert "learned points" in vicinal("trace band --row 0,1,1,1,1").stdout
    assert "another model" in vicinal("versions band").stdout
    assert vicinal.json("model show band")["learned"] in vicinal("model show band").stdout
    assert vicinal.json("tune band --learn nothing --dry-run")["result"]["version"] is None


def test_setting_a_model_keeps_what_is_not_named_and_reverts(vicinal):
    vicinal("model set six -k 3 --weights gaussian --gamma 2 --column-weight x=0")
    changed = vicinal.json("model set six --weights distance --column-weight y=2")
    assert changed["defaults"] == {"k": 3, "weights": "distance"}
    assert changed["column_weights"] == {"x": 0, "y": 2}
    assert (
        vicinal.json("revert six 1")["fingerprint"]
        == vicinal.json("datasets six --version 1")["fingerprint"]
    )
    assert "version 1 again" in vicinal("versions six").stdout
    vicinal("model set six", code=2)


def test_a_filter_reaches_classifying_listing_exports_and_jobs(notes):
    query = "--row '\"[1, 0, 0]\"' --where customer=zeta"
    assert notes(f"classify notes {query}").stdout == "late\n"
    assert "The parcel is late" in notes(f"trace notes {query}").stdout
    assert "no row passes" in notes(f"trace notes {query} --where id=a").stdout
    assert [row["id"] for row in notes.json("rows list notes --where label=billing")] == ["b", "d"]
    notes("export notes some.csv --where customer=acme")
    assert len(Path("some.csv").read_text().splitlines()) == 3
    assert notes.json("condense notes --where customer=acme")["result"]["n_before"] == 2
    assert "'client'" in notes("rows list notes --where client=acme", code=3).stderr


def test_rows_are_annotated_deleted_and_erased(notes):
    notes("""rows annotate notes '{"customer": "omega"}' --where id=d""")
    assert "omega" in notes("rows list notes").stdout
    assert notes.json("rows delete notes --where customer=zeta")["n_rows"] == 3
    notes("rows erase notes --where id=c", code=1, input="n\n")
    assert "Erased 1 row" in notes("rows erase notes --where id=c --yes").stdout
    assert [row["id"] for row in notes.json("rows list notes --version 1")] == ["a", "b", "d"]
