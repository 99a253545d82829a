"""The guide's code runs, and its assertions hold."""

import re
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "embeddings.md"


def test_the_ticket_router_runs_as_it_is_written(lone_server, monkeypatch):
    monkeypatch.setenv("VICINAL_URL", lone_server.url)
    monkeypatch.setenv("VICINAL_API_KEY", lone_server.new_account()[1])
    exec("".join(re.findall(r"^```python\n(.*?)^```", GUIDE.read_text(), re.S | re.M)), names := {})
    with names["client"] as client:
        assert client.dataset("tickets").metadata_columns == {"customer": "text", "text": "text"}
