import os
import re
from pathlib import Path

import psutil
import pytest
from pydantic import ValidationError
from sqlalchemy import make_url

from vicinal import machine
from vicinal.settings import GIB, MIB, Settings

PAGE = Path(__file__).parents[1] / "docs" / "operations.md"


def test_every_setting_is_documented_with_its_default():
    stated = dict(re.findall(r"^\| `VICINAL_(\w+)` \| (.*?) \|", PAGE.read_text(), re.MULTILINE))
    assert set(stated) == {name.upper() for name in Settings.model_fields}
    for name, field in Settings.model_fields.items():
        if type(field.default) is int:
            number, _, unit = stated[name.upper()].partition(" ")
            assert (
                int(number.replace(",", "")) * {"": 1, "MiB": MIB, "GiB": GIB}[unit]
                == field.default
            )


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg"])
def test_the_usual_spellings_of_postgresql_are_understood(scheme):
    url = make_url(
        Settings(database_url=f"{scheme}://me:p%40ss@db/x?connect_timeout=9").database_url
    )
    assert (url.drivername, url.password, url.host) == ("postgresql+psycopg", "p@ss", "db")
    assert url.query["connect_timeout"] == "9"


@pytest.mark.parametrize("rest", ["a:1,[::1],c:3/x", "/x?host=a,::1,c&port=1,5432,3"])
def test_several_hosts_are_written_as_libpq_has_them(rest):
    given = Settings(database_url=f"postgresql://me:a,b@{rest}").database_url
    assert Settings(database_url=given).database_url == given
    url = make_url(given)
    assert (url.password, url.database) == ("a,b", "x")
    assert (url.query["host"], url.query["port"]) == ("a,::1,c", "1,5432,3")


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"cpu.max": "50000 100000", "memory.max": "1000000"}),
        (
            "0::/a/b",
            {"a/cpu.max": "1000 1000", "a/b/cpu.max": "max 1000", "a/b/memory.max": "1000000"},
        ),
        (
            "3:cpu,cpuacct:/docker/1\n2:memory:/docker/1",
            {
                "cpu/cpu.cfs_quota_us": "100000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "1000000",
            },
        ),
    ],
)
def test_cores_and_memory_follow_a_container(tmp_path, groups, files):
    unlimited = machine.n_cores(tmp_path), machine.memory_bytes(tmp_path)
    assert unlimited == (len(os.sched_getaffinity(0)), psutil.virtual_memory().total)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (machine.n_cores(tmp_path), machine.memory_bytes(tmp_path)) == (1, 1_000_000)


@pytest.mark.parametrize("url", ["vicinal.db", "sqlite://", "sqlite:///:memory:", "mysql://db/x"])
def test_a_database_that_cannot_work_is_refused(url):
    with pytest.raises(ValidationError, match="sqlite:///FILE"):
        Settings(database_url=url)


@pytest.mark.parametrize("origins", ["https://a, https://b", '["https://a", "https://b"]'])
def test_origins_are_listed_either_way(monkeypatch, origins):
    monkeypatch.setenv("VICINAL_CORS_ORIGINS", origins)
    assert Settings(database_url="sqlite:///x").cors_origins == ["https://a", "https://b"]
