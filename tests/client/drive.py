"""A user's script, for installations without the test tools: `drive.py PREFIX FORM...`."""

import sys
from importlib import import_module

import numpy as np

import vicinal

COLUMNS = {"size": [1.5, None, 9.0], "region": ["NA", "EU", None], "ripe": [True, False, None]}
LABELS = ["A", "B", "C"]


def drive(client, name, form):
    rows, options = [list(row) for row in zip(*COLUMNS.values(), strict=True)], {}
    if form == "lists":
        data = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
    elif form == "numpy":
        rows, options = np.eye(3).tolist(), {"columns": list(COLUMNS)}
        data = np.array(rows)
    else:
        library = import_module(form)
        data = (library.table if form == "pyarrow" else library.DataFrame)(COLUMNS)
    stored = client.upload(name, data, LABELS, **options)
    assert [column.name for column in stored.columns] == list(COLUMNS)
    assert [row.values for row in client.rows(name)] == rows
    assert client.classify(name, data).labels == LABELS


if __name__ == "__main__":
    prefix, *forms = sys.argv[1:]
    with vicinal.Client() as client:
        for form in forms:
            drive(client, f"{prefix}-{form}", form)
