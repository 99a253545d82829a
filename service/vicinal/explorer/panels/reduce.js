// Previewing editing and condensing, and saving the outcome as a new dataset.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { count, percent, whole } from "../kit/format.js";
import { addressOf, go } from "../kit/navigation.js";
import * as ui from "../kit/widgets.js";
import { numericColumns, obstacleTo } from "../map/scene.js";
import { download } from "../service/api.js";
import { jobRows, runJob } from "../service/jobs.js";
import { reductionForm } from "./reduction-form.js";

const SUFFIXES = { edit: "edited", condense: "condensed" };
const VIEWS = { map: "Removed rows", picture: "Before and after" };
const MAP_CAPTION = "Crosses are the rows that would go. The cells are those of all rows.";

export function reducePanel(context) {
  const { dataset, palette, paint, lifetime } = context;
  const activity = new Activity(lifetime);
  const report = h("div.stack");
  let shown = new AbortController();

  function discard() {
    activity.stop();
    shown.abort();
    shown = new AbortController();
    fill(report);
    paint({});
  }

  function preview(kind, request) {
    discard();
    const work = async (task) => {
      const job = await runJob(dataset, kind, request, task);
      const removed = !obstacleTo(dataset) && (await jobRows(job, { where: "kept=false" }, task));
      const signal = AbortSignal.any([lifetime, shown.signal]);
      fill(
        report,
        totals(job.result),
        viewSwitch(job, removed, context, signal),
        ui.notices(job.warnings),
        classTable(job.result, palette),
        saveForm(dataset, kind, request, signal),
      );
    };
    activity.run("Working out the preview", work, { cancellable: true });
  }

  return h("div.stack", reductionForm(preview, discard), activity.element, report);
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
  if (!removed && numericColumns(dataset).length < 2) return null;
  const activity = new Activity(lifetime);
  const ground = removed && { removed: new Set(removed.map(({ index }) => index)) };
  let view = removed ? "map" : "picture";

  async function showPicture({ signal }) {
    const query = { ...stage.scene?.axes, box: stage.scene?.box.join(",") };
    const svg = await download(`jobs/${job.id}/picture.svg`, { query, signal });
    const src = URL.createObjectURL(svg);
    const alt = "The kept and the removed rows, before and after";
    paint({ picture: h("img", { src, alt }), caption: "" });
    signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  }

  function show(chosen) {
    view = chosen;
    if (view === "picture") return activity.run("Drawing the picture", showPicture);
    activity.stop();
    paint({ ground, caption: MAP_CAPTION });
  }

  stage.addEventListener("scene", () => show(view), { signal: lifetime });
  show(view);
  return [removed && ui.segmented("View", VIEWS, view, show), activity.element];
}

function saveForm(dataset, kind, request, lifetime) {
  const activity = new Activity(lifetime);
  const name = ui.nameInput(`${dataset.name.slice(0, 90)}-${SUFFIXES[kind]}`);
  const button = h("button.primary", "Save");
  const work = async (task) => {
    button.disabled = true;
    const { result } = await runJob(dataset, kind, { ...request, into: name.value }, task);
    go(addressOf(result.into), `Saved ${count(result.n_after, "row")} as ${result.into}.`);
  };
  const save = () => activity.run("Saving", work, { onError: () => (button.disabled = false) });
  return [
    ui.form(".row.ends", save, ui.field("Keep as a new dataset", name), button),
    activity.element,
  ];
}
