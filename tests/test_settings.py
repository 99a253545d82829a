import re
from pathlib import Path

import pytest
from pydantic import ValidationError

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
    assert Settings(database_url=f"{scheme}://db/x").database_url == "postgresql+psycopg://db/x"


@pytest.mark.parametrize("url", ["vicinal.db", "sqlite://", "sqlite:///:memory:", "mysql://db/x"])
def test_a_database_that_cannot_work_is_refused(url):
    with pytest.raises(ValidationError, match="sqlite:///FILE"):
        Settings(database_url=url)


@pytest.mark.parametrize("origins", ["https://a, https://b", '["https://a", "https://b"]'])
def test_origins_are_listed_either_way(monkeypatch, origins):
    monkeypatch.setenv("VICINAL_CORS_ORIGINS", origins)
    assert Settings(database_url="sqlite:///x").cors_origins == ["https://a", "https://b"]
