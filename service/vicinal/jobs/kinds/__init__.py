"""Every kind of job."""

from typing import Any

from vicinal.jobs.kinds import (
    audit,
    cell_errors,
    condense,
    edit,
    erase,
    evaluate,
    index,
    layout,
    prototypes,
    tune,
)
from vicinal.jobs.kinds.base import JobKind

KINDS: dict[str, JobKind[Any]] = {
    module.KIND.name: module.KIND
    for module in (
        condense,
        edit,
        prototypes,
        cell_errors,
        evaluate,
        audit,
        tune,
        layout,
        index,
        erase,
    )
}
