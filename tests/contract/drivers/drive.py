"""Use the generated Python SDK as an application would, and print what it saw."""

import json
import sys
from pathlib import Path

from vicinal_sdk import AuthenticatedClient, models
from vicinal_sdk.api.classifying import classify
from vicinal_sdk.api.datasets import import_file
from vicinal_sdk.api.geometry import draw_voronoi
from vicinal_sdk.api.jobs import cell_errors, condense, edit, get_job, list_job_rows
from vicinal_sdk.types import File

url, key, path = sys.argv[1:]
client = AuthenticatedClient(url, token=key)

with Path(path).open("rb") as table:
    dataset = import_file.sync(client=client, name="line", label="side", body=File(table))
assert isinstance(dataset, models.ImportedDataset), dataset

request = models.ClassifyRequest(queries=[[1.75, 0]], k=3, include=["trace"])
answer = classify.sync("line", client=client, body=request)
assert isinstance(answer, models.Classification) and answer.traces, answer

named = models.ClassifyRequest.from_dict(
    {
        "queries": [dict.fromkeys([it.name for it in dataset.columns], 0)],
        "where": {"label": "right"},
    }
)
filtered = classify.sync("line", client=client, body=named)
assert isinstance(filtered, models.Classification) and filtered.labels == ["right"], filtered

started = condense.sync("line", client=client, body=models.CondenseRequest(into="small"))
assert isinstance(started, models.CondenseJob), started
condensed = get_job.sync(started.id, client=client, wait=60)
assert isinstance(condensed, models.CondenseJob) and condensed.result, condensed

edited = edit.sync("line", client=client, body=models.EditRequest(k=3), wait=60)
assert isinstance(edited, models.EditJob) and edited.result, edited

cells = cell_errors.sync("line", client=client, body=models.CellErrorsRequest(), wait=60)
assert isinstance(cells, models.CellErrorsJob) and cells.result, cells
bad = list_job_rows.sync(cells.id, client=client, where=["high_error=true"], sort="index")
assert isinstance(bad, models.JobRowPage), bad

picture = draw_voronoi.sync("line", client=client)
assert isinstance(picture, str), picture

problem = classify.sync("line", client=client, body=models.ClassifyRequest([[0, 0]], k=99))
assert isinstance(problem, models.Problem) and problem.errors, problem

seen = {
    "n_rows": dataset.n_rows,
    "labels": answer.labels,
    "nearest": answer.traces[0].nearest,
    "consistent": condensed.result.consistent,
    "n_edited": edited.result.n_after,
    "error": cells.result.error,
    "bad_cells": [row.index for row in bad.items if isinstance(row, models.CellRow)],
    "drawn": "<svg" in picture,
    "problem": [problem.type_, problem.status, problem.errors[0].pointer],
}
print(json.dumps(seen))
