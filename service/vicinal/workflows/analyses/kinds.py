"""Every kind of job."""

from typing import Any

from vicinal.workflows.analyses import audit, cell_errors, condense, edit, evaluate, prototypes
from vicinal.workflows.analyses.base import Analysis

ANALYSES: dict[str, Analysis[Any]] = {
    module.ANALYSIS.kind: module.ANALYSIS
    for module in (condense, edit, prototypes, cell_errors, evaluate, audit)
}
