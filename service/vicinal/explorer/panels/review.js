// Reviewing the labels that an audit suspects, and correcting them.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { count, percent, whole } from "../kit/format.js";
import { reopen } from "../kit/navigation.js";
import { button, empty, figures, inParts, notices } from "../kit/widgets.js";
import { STALE, change } from "../service/api.js";
import { rowsWith } from "../service/datasets.js";
import { firstJobRows, jobRows, runJob } from "../service/jobs.js";
import { suspectCard } from "./suspect.js";
import { Ticks } from "./ticks.js";

const CARDS_AT_ONCE = 20;
const FLAGGED = "Rings mark the rows whose label is probably wrong.";
const RANKED = "Rings mark the rows that agree least with their neighbors.";
const CARRIED =
  "Someone changed the dataset meanwhile. Your ticks are on the new version: relabel again.";

export function reviewPanel(context) {
  const { dataset, lifetime } = context;
  const activity = new Activity(lifetime);
  const report = h("div.stack");

  activity.run("Auditing the labels", async (task) => {
    const job = await runJob(dataset, "audit", {}, task);
    const { n_flagged: nFlagged, noise_rate: noise, n_ambiguous_classes: nAmbiguous } = job.result;
    // Where overlap keeps the audit from flagging anything, a person can still go by its ranking.
    const onlyRanked = nAmbiguous > 0 && nFlagged === 0;
    const found = onlyRanked
      ? await firstJobRows(job, { limit: CARDS_AT_ONCE }, task)
      : await jobRows(job, { where: "flagged=true" }, task);
    const ticks = new Ticks(context);
    const suspects = await ticks.carriedOnto(found, job, task);
    fill(
      report,
      figures(
        ["Suspect labels", whole(nFlagged)],
        ["Estimated share wrong", onlyRanked ? "Unknown" : percent(noise)],
      ),
      notices(job.warnings),
      suspects.length
        ? queue(job, suspects, ticks, onlyRanked ? RANKED : FLAGGED, context)
        : empty("Nothing to review", "No label stands out as wrong."),
    );
  });
  return h("div", activity.element, report);
}

function queue(job, suspects, ticks, caption, context) {
  const { dataset, may, stage, paint, onPick, lifetime } = context;
  const ringed = suspects.map(({ index }) => index);
  const [loading, picking, saving] = [1, 2, 3].map(() => new Activity(lifetime));
  const list = h("ul.suspects");
  const apply = button("", relabel, ".primary");
  const cards = new Map();

  function mark({ index, neighbors }) {
    paint({
      marks: { ringed, subject: index, neighbors: neighbors.map((row) => row.index) },
      caption,
    });
  }

  function locate(suspect) {
    mark(suspect);
    if (stage.scene) stage.reveal(stage.scene.cells[suspect.index].site);
  }

  function decide(suspect, label) {
    ticks.set(suspect, label);
    offerToApply();
  }

  function offerToApply() {
    apply.disabled = ticks.size === 0;
    apply.textContent = apply.disabled
      ? "Tick the rows to relabel"
      : `Relabel ${count(ticks.size, "row")}`;
  }

  /** A row has one card, wherever in the list it was first wanted. */
  async function cardsOf(some, task) {
    const rows = await rowsWith(
      dataset,
      some.map(({ id }) => id),
      task,
    );
    const actions = { decide: may.write && decide, locate: !stage.obstacle && locate };
    return some
      .filter(({ id }) => !cards.has(id))
      .map((suspect) => {
        const card = suspectCard(
          suspect,
          rows.get(suspect.id),
          ticks.labelOf(suspect),
          context,
          actions,
        );
        return cards.set(suspect.id, card).get(suspect.id);
      });
  }

  const loadCards = (some) =>
    new Promise((resolve) =>
      loading.run("Loading rows", async (task) => resolve(await cardsOf(some, task))),
    );

  function relabel() {
    const work = async (task) => {
      // The evidence is this version's, so someone else's change must not be written over.
      const made = await change(dataset, { relabel: ticks.corrections }, task).catch((error) => {
        if (error.status !== STALE) throw error;
      });
      if (!made) return reopen(CARRIED);
      const news = `Relabelled ${count(ticks.size, "row")} in version ${made.version}.`;
      ticks.clear();
      reopen(news);
    };
    saving.write("Relabelling", work);
  }

  onPick(() =>
    picking.run("Loading the row", async (task) => {
      const [row] = await firstJobRows(job, { where: `index=${stage.picked.index}` }, task);
      list.prepend(...(await cardsOf([row], task)));
      mark(row);
      cards.get(row.id).scrollIntoView({ block: "nearest" });
    }),
  );
  paint({ marks: { ringed }, caption });
  offerToApply();
  const more = inParts(suspects, CARDS_AT_ONCE, list, loadCards);
  return [
    picking.element,
    list,
    loading.element,
    more,
    may.write && h("div.pinned", saving.element, apply),
  ];
}
