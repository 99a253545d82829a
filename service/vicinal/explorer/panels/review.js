// Reviewing the labels that an audit suspects, and correcting them.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { count, percent, whole } from "../kit/format.js";
import { addressOf, go } from "../kit/navigation.js";
import { button, empty, figures, notices } from "../kit/widgets.js";
import { call, pathOf, referenceOf } from "../service/api.js";
import { jobRows, runJob } from "../service/jobs.js";
import { suspectCard } from "./suspect.js";

const CARDS_AT_ONCE = 20;
const FLAGGED = "Rings mark the rows whose label is probably wrong.";
const RANKED = "Rings mark the rows that agree least with their neighbors.";

export function reviewPanel(context) {
  const { dataset, lifetime } = context;
  const activity = new Activity(lifetime);
  const report = h("div.stack");

  activity.run("Auditing the labels", async (task) => {
    const job = await runJob(dataset, "audit", {}, task);
    const { n_flagged: nFlagged, noise_rate: noise, n_ambiguous_classes: nAmbiguous } = job.result;
    // Where overlap keeps the audit from flagging anything, a person can still go by its ranking.
    const onlyRanked = nAmbiguous > 0 && nFlagged === 0;
    const suspects = onlyRanked
      ? await topOfRanking(job, task)
      : await jobRows(job, { where: "flagged=true" }, task);
    const share = onlyRanked ? "Unknown" : percent(noise);
    fill(
      report,
      figures(["Suspect labels", whole(nFlagged)], ["Estimated share wrong", share]),
      notices(job.warnings),
      suspects.length
        ? queue(suspects, onlyRanked ? RANKED : FLAGGED, context)
        : empty("Nothing to review", "No label stands out as wrong."),
    );
  });
  return h("div", activity.element, report);
}

async function topOfRanking(job, { signal }) {
  const page = await call(`jobs/${job.id}/rows`, { query: { limit: CARDS_AT_ONCE }, signal });
  return page.items;
}

function queue(suspects, caption, { dataset, palette, stage, paint, lifetime }) {
  const ringed = suspects.map(({ index }) => index);
  const corrections = new Map();
  const saving = new Activity(lifetime);
  const list = h("ul.suspects");
  const more = button("Show more", extend);
  const apply = button("", relabel, ".primary");

  function locate({ index, neighbors }) {
    const marks = { ringed, subject: index, neighbors: neighbors.map((row) => row.index) };
    paint({ marks, caption });
    stage.reveal(index);
  }

  function decide(id, label) {
    if (label === null) corrections.delete(id);
    else corrections.set(id, label);
    offerToApply();
  }

  function offerToApply() {
    apply.disabled = corrections.size === 0;
    apply.textContent = apply.disabled
      ? "Tick the rows to relabel"
      : `Relabel ${count(corrections.size, "row")}`;
  }

  function extend() {
    const actions = { decide, locate: !stage.obstacle && locate };
    const next = suspects.slice(list.children.length, list.children.length + CARDS_AT_ONCE);
    list.append(...next.map((suspect) => suspectCard(suspect, dataset, palette, actions)));
    more.hidden = list.children.length === suspects.length;
  }

  function relabel() {
    const work = async ({ signal }) => {
      apply.disabled = true;
      const json = { relabel: [...corrections].map(([id, label]) => ({ id, label })) };
      // The evidence is this version's, so someone else's change must not be written over.
      const headers = { "If-Match": `"${dataset.version}"` };
      const { version } = await call(pathOf(dataset, "changes"), { json, headers, signal });
      const news = `Relabelled ${count(json.relabel.length, "row")} in version ${version}.`;
      go(addressOf(referenceOf(dataset), "review"), news);
    };
    saving.run("Relabelling", work, { onError: offerToApply });
  }

  paint({ marks: { ringed }, caption });
  extend();
  offerToApply();
  return [list, more, h("div.pinned", saving.element, apply)];
}
