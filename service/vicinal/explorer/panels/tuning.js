// Tuning the distance and the vote, and what that gained.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { percent } from "../kit/format.js";
import { addressOf, go, keep, state } from "../kit/navigation.js";
import { COLOURS } from "../kit/palette.js";
import * as ui from "../kit/widgets.js";
import { findJob, runJob } from "../service/jobs.js";

const N_IMPORTANT = 8;
const LEARNING = {
  anything: "whatever classifies best",
  columns: "a part for each column",
  nothing: "only the scaling and the vote",
};

export function tuning({ reference, dataset, may, lifetime }) {
  const [activity, report] = [new Activity(lifetime), h("div.stack")];
  const [learn, balanced] = [ui.select(Object.entries(LEARNING)), ui.checkbox()];
  // A reduced dataset is no fair sample to tune on.
  const mayTune = may.write && !dataset.derived_from;

  function tune() {
    const request = { learn: learn.value, objective: balanced.checked ? "balanced" : "accuracy" };
    activity.write("Tuning", async (task) => {
      const { id, result } = await runJob(dataset, "tune", request, task, { writes: true });
      go(addressOf(reference, "accuracy", { tuned: id }), `Version ${result.version} is tuned.`);
    });
  }

  if (mayTune && state().get("tune")) {
    keep({ tune: null });
    tune();
  } else if (state().get("tuned")) {
    activity.run("Loading the tuning", async ({ signal }) => {
      const job = await findJob(state().get("tuned"), { signal });
      if (job?.kind === "tune" && job.into_version === dataset.version)
        fill(report, outcomeOf(job));
    });
  }
  const form = ui.form(
    ".stack",
    tune,
    h("div.row.ends", ui.field("Learn", learn), h("button.primary", "Tune")),
    ui.check("Count each class alike", balanced),
  );
  return mayTune && h("div.stack.above", h("h2", "Tuning"), report, form, activity.element);
}

function outcomeOf({ result, warnings }) {
  const { before, after, defaults, column_importance: importance } = result;
  const shares = Object.entries(importance)
    .sort(([, a], [, b]) => b - a)
    .slice(0, N_IMPORTANT);
  const lines = shares.map(([name, share]) => [
    h("span", name),
    ui.bar(share / (shares[0][1] || 1), COLOURS[0]),
    h("b", percent(share, 0)),
  ]);
  return [
    ui.figures(
      ["Error before", percent(before.error)],
      ["Error after", percent(after.error)],
      ["Neighbors", String(defaults.k)],
    ),
    h("p.hint", "Both are on rows that tuning did not see. History can undo it."),
    ui.notices(warnings),
    shares.length > 1 && [h("h3", "The columns that matter"), h("div.tally", lines)],
  ];
}
