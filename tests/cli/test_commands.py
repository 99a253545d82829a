import json
from pathlib import Path

import pytest

from tests.processes import free_port


def test_an_upload_says_how_the_file_was_read(vicinal):
    result = vicinal("upload new - --dry-run", input="Title\nid;w;kind\na;1,5;A\nb;NA;B\nc;2;A\n")
    for words in (
        "separator ';', decimal commas",
        "line 1 (title)",
        "w (1 cell)",
        "kind (the last",
    ):
        assert words in result.stdout
    assert "--skip-rows overrides" in result.stderr
    assert [each["name"] for each in vicinal.json("datasets")] == ["six"]


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("export six nowhere/six.csv", 1, "nowhere: No such file"),
        ("classify six", 2, "either a FILE or a --row"),
        ("keys create --expires soon", 2, "'soon'"),
        ("classify six --row 1,2,3", 3, "2 feature columns"),
        ("upload 'a b' six.csv", 3, "'a b'"),
        ("keys list --account other", 4, "admin"),
        ("datasets absent", 5, "'absent'"),
        ("upload six six.csv", 6, "already"),
        ("upload six six.csv --mode append --if-match 9", 6, "version 1"),
    ],
)
def test_a_failure_is_a_message_and_a_code(vicinal, line, code, words):
    result = vicinal(line, code)
    assert (result.stdout, words in result.stderr) == ("", True), result.stderr


def test_errors_are_json_on_request(vicinal, monkeypatch):
    monkeypatch.setenv("VICINAL_URL", f"http://127.0.0.1:{free_port()}")
    assert json.loads(vicinal("usage --json", code=7).stderr)["status"] == 503


def test_only_a_csv_export_warns_of_losses(vicinal):
    assert "loses the model" in vicinal("export six out.csv").stderr
    assert vicinal("export six out.npz").stderr == ""
    again = vicinal.json("upload again out.npz")
    assert again["fingerprint"] == vicinal.json("datasets six")["fingerprint"]


def test_versions_tags_and_deleting(vicinal):
    vicinal("tags set six live")
    vicinal("upload six - --mode append", input="x,y,kind\n1,1,C\n")
    assert "1 appended" in vicinal("versions six").stdout
    assert vicinal("tags list six").stdout.split() == ["tag", "version", "live", "1"]
    assert vicinal("classify six --row 1,1 --version live").stdout == "A\n"
    vicinal("tags delete six live")
    vicinal("delete six --version 1 --yes")
    vicinal("delete six", code=1, input="n\n")
    assert [each["version"] for each in vicinal.json("versions six")] == [2]
    vicinal("delete six", input="y\n")
    assert vicinal.json("datasets") == []


def test_grants(vicinal, lone_server, monkeypatch):
    owner, (guest, key) = vicinal.json("usage")["account"], lone_server.new_account()
    vicinal(f"grants set six {guest} writer")
    assert vicinal("grants list six").stdout.split()[2:] == [guest, "writer"]
    with monkeypatch.context() as patch:
        patch.setenv("VICINAL_API_KEY", key)
        assert f"{owner}:six" in vicinal("datasets").stdout
    vicinal(f"grants revoke six {guest}")
    assert vicinal.json("grants list six") == []


def test_the_life_of_a_key(vicinal, monkeypatch):
    key = vicinal("keys create shop --read-only --dataset six --expires 30d").stdout.strip()
    (id,) = (each["id"] for each in vicinal.json("keys list") if each["name"] == "shop")

    def as_shop(line, code):
        with monkeypatch.context() as patch:
            patch.setenv("VICINAL_API_KEY", key)
            vicinal(line, code)

    as_shop("classify six --row 1,1", 0)
    as_shop("delete six --yes", 4)
    assert "expired" in vicinal(f"keys expire {id}").stdout
    as_shop("datasets", 4)
    vicinal(f"keys expire {id} 2200-01-01")
    as_shop("usage", 0)
    vicinal(f"keys revoke {id}")
    as_shop("datasets", 4)
    assert "revoked" in vicinal("keys list").stdout


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("condense six --into small --test six", "Stored as small, version 1."),
        ("edit six --protect A --protect B", "6 rows become 6"),
        ("prototypes six --size 2", "This is a preview."),
        ("evaluate six -k 1 -k 3 --metric manhattan", "manhattan"),
        ("cell-errors six", "Of 6 cells"),
        ("audit six", "of 6 rows flagged"),
    ],
)
def test_a_job_is_reported_now_and_later(vicinal, line, words):
    report = vicinal(line).stdout
    assert words in report
    (job,) = vicinal.json("jobs")
    assert vicinal(f"jobs show {job['id']}").stdout == report


def test_a_job_that_is_left_running(vicinal):
    job = vicinal("condense six --no-wait").stdout.strip()
    n_kept = vicinal.json(f"jobs wait {job}")["result"]["n_after"]
    assert len(vicinal(f"jobs rows {job} --where kept=true").stdout.splitlines()) == 1 + n_kept
    assert len(vicinal.json(f"jobs rows {job}")) == 6
    assert "succeeded" in vicinal(f"jobs cancel {job}").stdout
    assert job in vicinal("jobs").stdout
    assert "<svg" in vicinal(f"plot --job {job} -o -").stdout
    vicinal(f"relabel {job}", code=3)


def test_a_job_that_fails(vicinal):
    vicinal("upload pair -", input="x,label\n0,A\n1,B\n")
    assert "failed" in vicinal("edit pair -k 1 --into nothing", code=8).stderr


def test_files_of_findings(vicinal):
    vicinal("audit six --rows audit.csv")
    assert len(Path("audit.csv").read_text().splitlines()) == 7
    vicinal("plot six -o six.svg")
    assert "<svg" in Path("six.svg").read_text()


def test_wide_rows_are_laid_out_and_drawn(vicinal):
    assert "Placed 6 rows" in vicinal("layout six --rows places.csv").stdout
    assert Path("places.csv").read_text().splitlines()[0].endswith("x,y")
    assert "<svg" in vicinal("plot six --layout -o -").stdout
