"""An answer as an Arrow IPC stream, with a row for each query."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from vicinal.dataset.version import Version
from vicinal.knn.compiled import Ints
from vicinal.knn.vote import ABSTAIN
from vicinal.schemas.encoding import to_json


def arrow_stream(source: Version, answer: dict[str, Any]) -> bytes:
    """The answer's `labels` are codes. What holds for all queries is the schema's metadata."""
    kind = pa.string() if source.signature.text_labels else pa.int64()
    columns = {"label": _labels(source, answer["labels"]), "vote_tied": answer["vote_tied"]}
    report = {name: answer[name] for name in ("dataset", "version", "exact", "warnings")}
    if "ids" in answer:
        columns["id"] = answer["ids"]
    if "label_sets" in answer:
        columns["label_set"] = pa.array(answer["label_sets"], pa.list_(kind))
    if found := answer.get("neighbors"):
        lists = [pa.array(it) if isinstance(it, list) else _lists(it) for it in found.values()]
        columns["neighbors"] = pa.StructArray.from_arrays(lists, list(found))
    if shares := answer.get("probabilities"):
        columns["probabilities"], report["classes"] = _lists(shares["values"]), shares["classes"]
    if "traces" in answer:
        columns["trace"] = pa.array(map(to_json, answer["traces"]), pa.string())
    table = pa.table(columns, metadata={"vicinal": to_json(report)})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue().to_pybytes())


def _labels(source: Version, codes: Ints) -> Any:
    """Text as a dictionary, and integers in the narrowest type that holds every class."""
    nulls = codes == ABSTAIN if codes.min() == ABSTAIN else None
    if source.signature.text_labels:
        keys = np.maximum(codes, 0).astype(np.min_scalar_type(-len(source.classes)))
        return pa.DictionaryArray.from_arrays(pa.array(keys, mask=nulls), pa.array(source.classes))
    classes = np.array(source.classes, np.int64)
    narrowest = np.min_scalar_type(min(int(classes.min()), -1 - int(classes.max())))
    return pa.array(classes.astype(narrowest).take(codes), mask=nulls)


def _lists(matrix: NDArray[Any]) -> Any:
    offsets = np.arange(len(matrix) + 1, dtype=np.int32) * np.int32(matrix.shape[1])
    items = pa.array(matrix.ravel(), pa.string() if matrix.dtype == object else None)
    return pa.ListArray.from_arrays(offsets, items)
