// One dataset: its map, beside a panel for each thing to do with it.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { METRICS, SCALINGS, count, shape } from "../kit/format.js";
import { addressOf } from "../kit/navigation.js";
import { Palette } from "../kit/palette.js";
import { notices } from "../kit/widgets.js";
import { Stage } from "../map/stage.js";
import { classifyPanel } from "../panels/classify.js";
import { errorsPanel } from "../panels/errors.js";
import { reducePanel } from "../panels/reduce.js";
import { reviewPanel } from "../panels/review.js";
import { call } from "../service/api.js";

const TABS = {
  classify: ["Classify", classifyPanel],
  errors: ["Errors", errorsPanel],
  reduce: ["Reduce", reducePanel],
  review: ["Review", reviewPanel],
};
const TAB_STEPS = { ArrowLeft: -1, ArrowRight: 1 };

export function workbench({ reference, tab }, lifetime) {
  const activity = new Activity(lifetime);
  const title = [h("a", { href: "#/" }, "Datasets"), h("h1", reference)];
  const heading = h("div.heading", title);
  const screen = h("div.workbench", heading, activity.element);

  activity.run("Loading the dataset", async ({ signal }) => {
    const dataset = await call(`datasets/${reference}`, { signal });
    const palette = new Palette(dataset.classes);
    const stage = new Stage(dataset, palette, lifetime);
    const first = Object.hasOwn(TABS, tab) ? tab : "classify";
    fill(heading, title, summary(dataset));
    const panels = tabs(reference, first, { dataset, palette, stage, lifetime });
    fill(screen, heading, h("div.bench", stage.element, panels));
  });
  return screen;
}

function summary(dataset) {
  const { version, metric, scaling, learned, derived_from: source, warnings } = dataset;
  const distance = learned ? ["learned distance"] : [METRICS[metric], SCALINGS[scaling]];
  const facts = [shape(dataset), ...distance, `version ${version}`];
  if (source) facts.push(`from ${source.dataset} by ${source.kind}`);
  return [
    h("p.hint", facts.join(" · ")),
    warnings.length > 0 &&
      h("details", h("summary", count(warnings.length, "warning")), notices(warnings)),
  ];
}

/** A panel is built when first opened. Each paints the stage, which shows the open one's paint. */
function tabs(reference, first, context) {
  const { stage } = context;
  const names = Object.keys(TABS);
  const body = h("div.panel", { role: "tabpanel" });
  const [panels, paints] = [{}, {}];
  let current;

  function painterFor(name) {
    return (paint) => {
      paints[name] = paint;
      if (name === current) stage.show(paint);
    };
  }

  function open(name) {
    if (name === current) return;
    const [title, build] = TABS[(current = name)];
    panels[name] ??= build({ ...context, paint: painterFor(name) });
    fill(body, panels[name]).ariaLabel = title;
    stage.show(paints[name] ?? {});
    buttons.forEach((button, at) => {
      button.ariaSelected = names[at] === name;
      button.tabIndex = names[at] === name ? 0 : -1;
    });
    history.replaceState(null, "", addressOf(reference, name));
  }

  function onkeydown({ key }) {
    if (!TAB_STEPS[key]) return;
    const next = (names.indexOf(current) + TAB_STEPS[key] + names.length) % names.length;
    open(names[next]);
    buttons[next].focus();
  }

  const buttons = names.map((name) =>
    h("button", { role: "tab", onclick: () => open(name) }, TABS[name][0]),
  );
  stage.addEventListener("pick", () => open("classify"));
  open(first);
  return h("section.side.card", h("div.tabs", { role: "tablist", onkeydown }, buttons), body);
}
