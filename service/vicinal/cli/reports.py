"""Following a job, and telling what it found."""

from itertools import islice

from vicinal.cli import output
from vicinal.cli.output import count, percent, say, table
from vicinal.cli.remote import warn
from vicinal.client.client import Client
from vicinal.schemas.analyses import Searched
from vicinal.schemas.audit import AuditResult
from vicinal.schemas.cells import CellErrorsResult
from vicinal.schemas.erasing import EraseResult
from vicinal.schemas.evaluation import EvaluateResult
from vicinal.schemas.indexing import IndexResult
from vicinal.schemas.jobs import AnyJob, AuditJob, CellErrorsJob
from vicinal.schemas.layout import LayoutResult
from vicinal.schemas.models import TuneResult
from vicinal.schemas.reductions import CondenseResult, ReductionResult
from vicinal.schemas.scores import ClassScore

_MAX_SHOWN, _MAX_IMPORTANT = 20, 8
_REMNANTS = {
    "preparation": "the medians and scales",
    "learned_distance": "the learned distance",
    "prototypes": "the prototypes",
}


def follow(client: Client, job: AnyJob) -> AnyJob:
    with output.progress_bar(job.kind) as progress:
        return client.wait(job, progress=progress)


def report(client: Client, job: AnyJob) -> None:
    if output.printed_json(job):
        return
    say(f"{job.kind} of {job.dataset}, version {job.version} (job {job.id})", bold=True)
    if job.result is None:
        outcome = job.problem.detail if job.problem else f"{job.progress:.0%} done."
        say(f"{job.state.capitalize()}: {outcome}")
    elif isinstance(job, AuditJob):
        _audit(client, job, job.result)
    elif isinstance(job, CellErrorsJob):
        _cell_errors(client, job, job.result)
    elif isinstance(job.result, EvaluateResult):
        _evaluation(job.result)
    elif isinstance(job.result, TuneResult):
        _tuning(job.result)
    elif isinstance(job.result, EraseResult):
        _erasure(job.result)
    elif isinstance(job.result, IndexResult):
        index(job.result)
    elif isinstance(job.result, LayoutResult):
        say(f"Placed {count(job.result.n_rows, 'row')}. To draw them:")
        say(f"  vicinal plot --job {job.id} -o rows.svg")
    else:
        _reduction(job.result, job.into_version)
    if isinstance(job.result, Searched) and not job.result.exact:
        say("The neighbors came from the index, and so are approximate.")
    warn([each.message for each in job.warnings])


def index(result: IndexResult) -> None:
    say(
        f"Version {result.version} has {count(result.n_rows, 'row')} in "
        f"{count(result.n_cells, 'cell')}. Measured for 10 neighbors:"
    )
    say()
    table(
        ["--recall", "found", "same label", "speed"],
        (
            [
                it.asked,
                percent(it.recall),
                percent(it.label_agreement),
                "searched exactly" if it.exact else f"{it.speedup:.1f}x",
            ]
            for it in result.curve
        ),
    )


def _tuning(result: TuneResult) -> None:
    before, after = result.before, result.after
    say(
        f"The error goes from {percent(before.error)} to {percent(after.error)} (95% interval "
        f"{_span(after.interval)}), on {count(after.n_test, 'row')} that the fit did not see."
    )
    say(
        f"The balanced error goes from {_share(before.balanced_error)} to "
        f"{_share(after.balanced_error)}. {_baseline(after.baseline_error)}"
    )
    say()
    table(
        ["distance", "k", "error", "log loss", ""],
        (
            [it.name, it.k, percent(it.error), f"{it.log_loss:.3f}", "chosen" * it.chosen]
            for it in result.candidates
        ),
    )
    say()
    shares = list(result.column_importance.items())[:_MAX_IMPORTANT]
    important = ", ".join(f"{name} {share:.0%}" for name, share in shares if share >= 0.005)
    output.fields([("vote", output.settings(result.defaults)), ("columns", important)])
    say()
    say(f"Stored as version {result.version}." if result.version else "This was a dry run.")


def _erasure(result: EraseResult) -> None:
    say(f"Erased {count(result.n_rows, 'row')}, and the findings of {count(result.n_jobs, 'job')}.")
    if result.rewritten:
        say()
        table(
            ["dataset", "rows", "versions rewritten", "versions emptied"],
            (
                [it.dataset or "(another account's)", it.n_rows, it.versions, it.emptied]
                for it in result.rewritten
            ),
        )
    for it in result.not_undone:
        dataset = it.dataset or "another account's dataset"
        say(f"Not undone: {_REMNANTS[it.what]} of {dataset}, which the rows helped to shape.")


def _reduction(result: ReductionResult, into_version: int | None) -> None:
    share = percent(result.n_after / result.n_before)
    say(f"{count(result.n_before, 'row')} become {result.n_after:,} ({share}).")
    if isinstance(result, CondenseResult):
        _consistency(result)
    if test := result.test:
        before, after = percent(test.error_before), percent(test.error_after)
        say(f"The 1-NN error on {count(test.n_test, 'test row')} goes from {before} to {after}.")
        before, after = _share(test.balanced_error_before), _share(test.balanced_error_after)
        say(f"The balanced error goes from {before} to {after}. {_baseline(test.baseline_error)}")
    say()
    headings = ["class", "before", "after", "recall before", "recall after"][: 5 if test else 3]
    lines = (
        [it.label, it.n_before, it.n_after, _share(it.recall_before), _share(it.recall_after)]
        for it in result.classes[:_MAX_SHOWN]
    )
    table(headings, (line[: len(headings)] for line in lines))
    _more(len(result.classes), "--json")
    say()
    if result.into:
        say(f"Stored as {result.into}, version {into_version}.")
    else:
        say("This is a preview. --into NAME stores the outcome.")


def _consistency(result: CondenseResult) -> None:
    if result.n_edited:
        say(f"Editing first removed {count(result.n_edited, 'row')}.")
    if result.n_conflicts:
        say(f"Left out {count(result.n_conflicts, 'row')} at the point of another label.")
    rows = "other row" if result.n_edited or result.n_conflicts else "row"
    verdict = "Checked: 1-NN gives" if result.consistent else "Not consistent: 1-NN does not give"
    say(f"{verdict} every {rows} of the source its own label.")


def _audit(client: Client, job: AuditJob, result: AuditResult) -> None:
    flagged = f"{result.n_flagged:,} of {count(result.n_rows, 'row')} flagged."
    if result.n_ambiguous_classes:
        say(f"{flagged} More may be wrong where classes overlap.")
    else:
        say(f"{flagged} An estimated {percent(result.noise_rate)} of the labels are wrong.")
    if result.n_conflicts:
        say(f"Equal rows have different labels at {count(result.n_conflicts, 'point')}.")
    if not (result.n_flagged or result.n_ambiguous_classes):
        return
    say()
    if not result.n_flagged:
        say("These are the most doubtful, to check by hand:")
    chosen = ["flagged=true"] if result.n_flagged else []
    rows = islice(client.job_rows(job, chosen, sort="-score"), _MAX_SHOWN)
    table(
        ["id", "label", "suggested", "score", "labels of its neighbors"],
        (
            [
                it.id,
                it.label,
                it.suggested_label,
                f"{it.score:.3f}",
                [n.label for n in it.neighbors],
            ]
            for it in rows
        ),
    )
    if result.n_flagged:
        _more(result.n_flagged, f"`vicinal jobs rows {job.id}`")
        say()
        say(f"To accept the suggestions: vicinal relabel {job.id}")


def _cell_errors(client: Client, job: CellErrorsJob, result: CellErrorsResult) -> None:
    say(
        f"The 1-NN error is {percent(result.error)} (95% interval {_span(result.interval)}) "
        f"on {count(result.n_test, 'row')}."
    )
    say(
        f"The balanced error is {_share(result.balanced_error)}. {_baseline(result.baseline_error)}"
    )
    _classes(result.classes, "class")
    say(
        f"Of {count(result.n_cells, 'cell')}, {result.n_high_error:,} have an error above "
        f"{percent(result.threshold)}, and {result.n_empty:,} hold no test row."
    )
    if causes := [f"{cause} {n:,}" for cause, n in result.causes if n]:
        say(f"Likely causes of bad cells: {', '.join(causes)}.")
    if not result.n_high_error:
        return
    say()
    rows = islice(client.job_rows(job, where=["high_error=true"], sort="-errors"), _MAX_SHOWN)
    table(
        ["id", "label", "test rows", "errors", "of all errors", "likely cause"],
        ([it.id, it.label, it.count, it.errors, percent(it.error_share), it.cause] for it in rows),
    )
    _more(result.n_high_error, f"`vicinal jobs rows {job.id}`")


def _evaluation(result: EvaluateResult) -> None:
    method = {"leave_one_out": "leaving one out", "test": "from the test dataset"}
    n_test = count(result.scores[0].n_test, "test row")
    say(f"{n_test}, {method.get(result.method, 'in cross-validation')}.")
    say(_baseline(result.scores[0].baseline_error))
    say()
    table(
        ["k", "error", "95% interval", "balanced error", ""],
        (
            [
                *(it.k, percent(it.error), _span(it.interval), _share(it.balanced_error)),
                "best" * (it.k == result.best_k),
            ]
            for it in result.scores
        ),
    )
    if result.comparisons:
        say()
        table(
            ["metric", "scaling", "weights", "best k", "error", "balanced error"],
            (
                [
                    *(it.metric, it.scaling, it.weights, it.best_k),
                    *(percent(it.error), _share(it.balanced_error)),
                ]
                for it in result.comparisons
            ),
        )
    _classes(result.classes, f"class, at k = {result.best_k}")
    if not (bayes := result.bayes_error):
        say(f"No bound on the Bayes error: {result.bayes_error_reason}")
    elif bayes.settled:
        say(f"In the limit of many rows, the Bayes error is {_span([bayes.lower, bayes.upper])}.")
    else:
        say(f"The Bayes error is at most {percent(bayes.upper)}.")


def _classes(classes: list[ClassScore], heading: str) -> None:
    """The lowest recalls first."""
    tested = sorted((it for it in classes if it.n_test), key=lambda it: it.recall or 0)
    say()
    table(
        [heading, "test rows", "recall", "precision"],
        (
            [it.label, it.n_test, _share(it.recall), _share(it.precision)]
            for it in tested[:_MAX_SHOWN]
        ),
    )
    _more(len(tested), "--json")
    say()


def _baseline(error: float | None) -> str:
    return f"Always guessing the commonest class has an error of {_share(error)}."


def _share(share: float | None) -> str:
    return "–" if share is None else percent(share)


def _span(interval: list[float]) -> str:
    return " to ".join(map(percent, interval))


def _more(total: int, where: str) -> None:
    if total > _MAX_SHOWN:
        say(f"… and {total - _MAX_SHOWN:,} more, which {where} lists.")
