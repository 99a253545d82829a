// Classifying the point under the cursor, or a typed query where there is no map.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { empty, notices } from "../kit/widgets.js";
import { loadVotes } from "../map/votes.js";
import { ask } from "../service/api.js";
import { queryForm } from "./query-form.js";
import { traceSteps, verdict } from "./trace.js";

const MAX_K = 128;
const ROWS_BEYOND_K = 3;

export function classifyPanel({ dataset, palette, stage, paint, lifetime }) {
  const [tracing, mapping] = [new Activity(lifetime), new Activity(lifetime)];
  const [entry, steps] = [h("div"), h("div.stack")];
  const outcome = h("div", { "aria-live": "polite" });
  const rule = { k: Math.min(dataset.defaults.k ?? 1, dataset.n_rows), tie_break: "nearest" };
  let [ground, marks, typed] = [];

  const repaint = () => paint({ ground, marks, caption: captionFor(rule.k, ground) });

  function clear(advice) {
    fill(outcome, advice);
    fill(steps);
  }

  function classify() {
    const point = stage.scene && stage.cursor;
    const query = point ? stage.scene.queryAt(point) : typed;
    marks = { query: point };
    repaint();
    if (!query) {
      tracing.stop();
      return clear(stage.scene && invitation());
    }
    const json = {
      queries: [query],
      ...rule,
      include: ["trace"],
      trace_rows: rule.k + ROWS_BEYOND_K,
    };
    const work = async ({ signal }) => {
      const {
        traces: [trace],
        warnings,
      } = await ask(dataset, "classify", { json, signal });
      fill(outcome, verdict(trace, palette));
      fill(steps, notices(warnings), traceSteps(trace, dataset, palette, stage.scene?.axes));
      marks = { query: point, neighbors: trace.nearest };
      repaint();
    };
    tracing.run("Classifying", work, { onError: () => clear() });
  }

  function refresh() {
    ground = undefined;
    classify();
    mapVotes();
  }

  function mapVotes() {
    if (!stage.scene || rule.k === 1) return mapping.stop();
    mapping.run("Mapping the vote", async (task) => {
      const votes = await loadVotes(dataset, stage, rule, palette, task);
      ground = votes ? { votes } : undefined;
      repaint();
    });
  }

  function followScene() {
    const submit = (query) => {
      typed = query;
      classify();
    };
    typed = null;
    fill(entry, stage.obstacle && queryForm(dataset, submit, lifetime));
    refresh();
  }

  stage.addEventListener("scene", followScene);
  stage.addEventListener("pick", classify);
  stage.addEventListener("view", mapVotes);
  followScene();
  const chooser = kChooser(rule.k, Math.min(Math.max(MAX_K, rule.k), dataset.n_rows), (k) => {
    rule.k = k;
    refresh();
  });
  const status = h("div.floating", tracing.element, mapping.element);
  return h("div.stack", chooser, entry, outcome, steps, status);
}

function kChooser(value, max, choose) {
  const range = { min: 1, max, value, required: true };
  const oninput = ({ target }) => {
    if (!target.validity.valid) return;
    (target === slider ? number : slider).value = target.value;
    choose(target.valueAsNumber);
  };
  const slider = h("input", {
    type: "range",
    "aria-label": "Slide k",
    ...range,
    max: Math.min(max, Math.max(value, 25)),
    oninput,
  });
  const number = h("input", { type: "number", id: "k", ...range, oninput });
  return h("div.k", h("label", { for: "k" }, "Neighbors, k"), slider, number);
}

const invitation = () =>
  empty(
    "Click anywhere on the map",
    "Or focus it and use the arrow keys. You will see the four steps that lead to the label.",
  );

function captionFor(k, ground) {
  if (k === 1) return undefined;
  if (!ground) return `The cells show the answer for k = 1, which the vote of ${k} may overrule.`;
  return `Colours show the vote of ${k} neighbors, sampled on a grid. The faint line is the boundary for k = 1.`;
}
