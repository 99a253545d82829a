// Previewing a smaller dataset and its cost in accuracy, and saving it.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { count, percent, whole } from "../kit/format.js";
import { addressOf, go, keep, state } from "../kit/navigation.js";
import * as ui from "../kit/widgets.js";
import { viewsOf } from "../map/scene.js";
import { exchange } from "../service/api.js";
import { jobRows, runJob } from "../service/jobs.js";
import { parsed, stringify } from "../service/json.js";
import { KINDS, reductionForm } from "./reduction-form.js";

const SUFFIXES = { edit: "edited", condense: "condensed", prototypes: "prototypes" };
const VIEWS = { map: "Removed rows", picture: "Before and after" };
const CROSSED = "Crosses are the rows that would go.";

export function reducePanel(context) {
  const { dataset, palette, may, paint, lifetime } = context;
  const activity = new Activity(lifetime);
  const report = h("div.stack");
  let shown = new AbortController();

  function discard() {
    keep({ reduction: null });
    activity.stop();
    shown.abort();
    shown = new AbortController();
    fill(report);
    paint({});
  }

  function preview(kind, request) {
    discard();
    keep({ reduction: stringify({ kind, ...request }) });
    const work = async (task) => {
      const job = await runJob(dataset, kind, request, task);
      const isDrawn = kind !== "prototypes" && viewsOf(dataset).length > 0;
      const removed = isDrawn && (await jobRows(job, { where: "kept=false" }, task));
      const signal = AbortSignal.any([lifetime, shown.signal]);
      fill(
        report,
        totals(job.result),
        cost(dataset, { kind, ...request }, signal),
        removed && viewSwitch(job, removed, context, signal),
        ui.notices(job.warnings),
        may.names === null && saveForm(dataset, kind, request, signal),
        classTable(job.result, palette),
      );
    };
    activity.run("Working out the preview", work, { cancellable: true });
  }

  const asked = parsed(state().get("reduction"));
  const first = Object.hasOwn(KINDS, asked?.kind) ? asked : {};
  const { kind, ...request } = first;
  if (kind) preview(kind, request);
  return h("div.stack", reductionForm(dataset, first, preview, discard), activity.element, report);
}

/** The reduced rows cannot judge each other, so it is done again inside each of several folds. */
function cost(dataset, reduction, lifetime) {
  const [activity, found] = [new Activity(lifetime), h("div.stack")];
  activity.run("Measuring what it costs", async (task) => {
    const { result } = await runJob(dataset, "evaluate", { reduction, ks: [1] }, task);
    const [[before], [after]] = [result.reduction.scores_before, result.scores];
    const balanced = `Counting each class alike, ${percent(before.balanced_error)} becomes ${percent(after.balanced_error)}.`;
    fill(
      found,
      ui.figures(
        ["Error before", percent(before.error)],
        ["Error after", percent(after.error)],
        ["Always guessing", percent(after.baseline_error)],
      ),
      h(
        "p.hint",
        `Of 1-NN, cross-validated on rows that had no part in the reduction. ${balanced}`,
      ),
    );
  });
  return [activity.element, found];
}

function totals({ n_before: before, n_after: after, consistent }) {
  return [
    ui.figures(
      ["Before", whole(before)],
      ["After", whole(after)],
      ["Removed", percent(1 - after / before)],
    ),
    consistent &&
      h(
        "p.hint",
        "Checked: 1-NN on the kept rows gives each row its own label, but for conflicts and edited rows.",
      ),
  ];
}

function classTable({ classes }, palette) {
  const listed = classes.filter(({ label }) => palette.named.some((each) => each.label === label));
  const rows = listed.map(({ label, n_before: before, n_after: after }) =>
    ui.tableRow([
      palette.chip(label),
      whole(before),
      whole(after),
      ui.bar(after / before, palette.of(label).colour),
    ]),
  );
  return ui.table(["Class", "Before", "After", "Kept"], rows);
}

/** A preview has no cells of its own in JSON, so its new boundary is the service's picture. */
function viewSwitch(job, removed, { dataset, stage, paint }, lifetime) {
  const activity = new Activity(lifetime);
  const ground = { removed: new Set(removed.map(({ index }) => index)) };
  const hasPicture = viewsOf(dataset)[0] === "cells" && dataset.n_features === 2;
  let view = "map";

  async function showPicture({ signal }) {
    const query = { ...stage.scene?.axes, box: stage.scene?.box.join(",") };
    const { body: svg } = await exchange(`jobs/${job.id}/picture.svg`, { query, signal });
    const src = URL.createObjectURL(svg);
    const alt = "The kept and the removed rows, before and after";
    paint({ picture: h("img", { src, alt }), caption: "" });
    signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  }

  function show(chosen) {
    view = chosen;
    if (view === "picture") return activity.run("Drawing the picture", showPicture);
    activity.stop();
    paint(({ isLayout }) => ({
      ground,
      caption: isLayout ? CROSSED : `${CROSSED} The cells are those of all rows.`,
    }));
  }

  stage.addEventListener("scene", () => show(view), { signal: lifetime });
  show(view);
  return [hasPicture && ui.segmented("View", VIEWS, view, show), activity.element];
}

function saveForm(dataset, kind, request, lifetime) {
  const activity = new Activity(lifetime);
  const name = ui.nameInput(`${dataset.name.slice(0, 90)}-${SUFFIXES[kind]}`);
  const work = async (task) => {
    const { result } = await runJob(dataset, kind, { ...request, into: name.value }, task, {
      writes: true,
    });
    go(addressOf(result.into), `Saved ${count(result.n_after, "row")} as ${result.into}.`);
  };
  const fields = [ui.field("Keep as a new dataset", name), h("button.primary", "Save")];
  return [ui.form(".row.ends", () => activity.write("Saving", work), fields), activity.element];
}
