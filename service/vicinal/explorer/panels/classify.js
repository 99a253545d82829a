// Classifying one query, step by step. The fields, the map and the answer all show the same one.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { whole } from "../kit/format.js";
import { keep, state } from "../kit/navigation.js";
import { empty, notices } from "../kit/widgets.js";
import { loadVotes } from "../map/votes.js";
import { ask } from "../service/api.js";
import { rowsWith } from "../service/datasets.js";
import { parsed, stringify } from "../service/json.js";
import { fileForm } from "./classify-file.js";
import { marksOf } from "./query-marks.js";
import { kChooser, queryForm } from "./query-form.js";
import { traceSteps, verdict } from "./trace.js";

const [MAX_K, ROWS_BEYOND_K, N_EXAMPLES] = [1000, 3, 100];
const MAX_ADDRESS_LENGTH = 20_000;

export function classifyPanel(context) {
  const { dataset, palette, stage, paint, onPick, lifetime } = context;
  const [tracing, mapping] = [new Activity(lifetime), new Activity(lifetime)];
  const [outcome, steps] = [h("div", { "aria-live": "polite" }), h("div.stack")];
  const maxK = Math.min(Math.max(MAX_K, dataset.defaults.k ?? 1), dataset.n_rows);
  const form = queryForm(dataset, edit, takeNextRow);
  const asked = Math.floor(Number(state().get("k"))) || (dataset.defaults.k ?? 1);
  let k = Math.max(1, Math.min(asked, maxK));
  // `row` is the one that the query was taken from, which then has no vote.
  let [query, row, trace, ground, examples] = [];
  let nTaken = 0;

  const rule = () => ({ k, tie_break: "nearest" });

  const repaint = () =>
    paint((scene) => ({
      ground,
      marks: marksOf(scene, query, row, trace),
      flag: trace && (trace.label === null ? "No label" : palette.chip(trace.label)),
      caption: scene.isLayout ? undefined : captionFor(k, ground),
    }));

  function clear(advice) {
    trace = null;
    fill(outcome, advice);
    fill(steps);
    repaint();
  }

  function setQuery(values, source = null) {
    [query, row] = [values, source];
    const text = row ? null : stringify(values);
    keep({ row: row && stringify(row.id), query: text?.length < MAX_ADDRESS_LENGTH ? text : null });
    form.say(row ? `Row ${row.id}, labelled ${row.label}, by the vote of the others.` : "");
  }

  async function answer({ signal }) {
    const where = row && dataset.n_rows > 1 ? { id: { ne: row.id } } : null;
    const json = {
      queries: [query],
      ...rule(),
      where,
      include: ["trace"],
      trace_rows: k + ROWS_BEYOND_K,
    };
    const { traces, warnings } = await ask(dataset, "classify", { json, signal });
    [trace] = traces;
    fill(outcome, verdict(trace, palette));
    const origin = { axes: stage.scene?.axes, metadata: row?.metadata };
    fill(steps, notices(warnings), traceSteps(trace, dataset, palette, origin));
    repaint();
  }

  /** `prepare` may fetch the query first. The old answer is dimmed until the new one is there. */
  function classify(prepare) {
    for (const part of [outcome, steps]) part.classList.add("awaiting");
    const work = async (task) => {
      await prepare?.(task);
      const advice = adviceFor(query, k, maxK);
      await (advice ? clear(advice) : answer(task));
      for (const part of [outcome, steps]) part.classList.remove("awaiting");
    };
    tracing.run("Classifying", work, { onError: () => clear() });
  }

  function take(values, source) {
    setQuery(values, source);
    form.show(values);
  }

  function edit(position, value) {
    setQuery((query ?? dataset.columns.map(() => null)).with(position, value));
    classify();
  }

  function takeRow(id) {
    classify(async (task) => {
      const [found] = (await rowsWith(dataset, [id], task)).values();
      if (found) take(found.values, found);
    });
  }

  function takeNextRow() {
    classify(async ({ signal }) => {
      examples ??= (await ask(dataset, "rows", { query: { limit: N_EXAMPLES }, signal })).items;
      const found = examples[nTaken++ % examples.length];
      take(found.values, found);
    });
  }

  function pick() {
    if (stage.scene.isLayout) return takeRow(stage.picked.id);
    take(stage.scene.queryAt(stage.cursor));
    classify();
  }

  function mapVotes() {
    if (!stage.scene || stage.scene.isLayout || !(k > 1)) return mapping.stop();
    mapping.run("Mapping the vote", async (task) => {
      const votes = await loadVotes(dataset, stage, rule(), palette, task);
      ground = votes ? { votes } : undefined;
      repaint();
    });
  }

  function chooseK(chosen) {
    [k, ground] = [chosen, undefined];
    keep({ k });
    classify();
    mapVotes();
  }

  stage.addEventListener("view", mapVotes);
  stage.addEventListener("scene", () => {
    const { scene, cursor } = stage;
    ground = undefined;
    // A point that was picked in a slice moves with it.
    if (scene?.isSlice && cursor && query && String(scene.pointOf(query)) === String(cursor))
      pick();
    mapVotes();
    repaint();
  });
  onPick(pick);

  const [rowId, typed] = [parsed(state().get("row")), parsed(state().get("query"))];
  if (Array.isArray(typed) && typed.length === dataset.columns.length) take(typed);
  if (rowId === undefined) classify();
  else takeRow(rowId);
  mapVotes();

  const status = h("div.floating", tracing.element, mapping.element);
  const file = fileForm(dataset, () => k && rule(), lifetime);
  return h("div.stack", kChooser(k, maxK, chooseK), form.element, outcome, steps, file, status);
}

/** What stands in the way of an answer, if anything does. */
function adviceFor(query, k, maxK) {
  if (k === null) return h("p.notice", `k is a whole number from 1 to ${whole(maxK)}.`);
  if (query?.includes(undefined))
    return h("p.notice", "A field holds something that is no number.");
  if (query?.some((value) => value !== null)) return null;
  return empty(
    "Click anywhere on the map",
    "Or type a query above. You will see the four steps that lead to the label.",
  );
}

function captionFor(k, ground) {
  if (!(k > 1)) return undefined;
  if (!ground) return `The cells show the answer for k = 1, which the vote of ${k} may overrule.`;
  return `Colours show the vote of ${k} neighbors, sampled on a grid. The faint line is the boundary for k = 1.`;
}
