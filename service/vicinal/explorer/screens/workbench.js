// A dataset's map, beside a panel for each thing to do with it.

import { fill, h } from "../kit/dom.js";
import { addressOf, changed } from "../kit/navigation.js";
import { Stage } from "../map/stage.js";
import { accuracyPanel } from "../panels/accuracy.js";
import { classifyPanel } from "../panels/classify.js";
import { errorsPanel } from "../panels/errors.js";
import { reducePanel } from "../panels/reduce.js";
import { reviewPanel } from "../panels/review.js";

const TABS = {
  classify: ["Classify", classifyPanel],
  accuracy: ["Accuracy", accuracyPanel],
  errors: ["Errors", errorsPanel],
  reduce: ["Reduce", reducePanel],
  review: ["Review", reviewPanel],
};
const TAB_STEPS = { ArrowLeft: -1, ArrowRight: 1 };

export function workbench(context, tab) {
  const stage = new Stage(context);
  const first = Object.hasOwn(TABS, tab) ? tab : "classify";
  return h("div.bench", stage.element, tabs(first, { ...context, stage }));
}

/**
 * A panel is built when first opened. Each paints the stage, which shows the open one's paint. A
 * pick on the map goes to the open panel if that has asked for them, and else to Classify.
 */
function tabs(first, context) {
  const { stage, reference } = context;
  const names = Object.keys(TABS);
  const body = h("div.panel", { role: "tabpanel", tabindex: 0 });
  const [panels, paints, pickers] = [{}, {}, {}];
  let current;

  function contextFor(name) {
    const paint = (what) => {
      paints[name] = what;
      if (name === current) stage.show(what);
    };
    return { ...context, paint, onPick: (picker) => (pickers[name] = picker) };
  }

  function open(name) {
    if (name === current) return;
    if (current) history.pushState(null, "", changed({}, addressOf(reference, name)));
    const [title, build] = TABS[(current = name)];
    panels[name] ??= build(contextFor(name));
    fill(body, panels[name]).ariaLabel = title;
    stage.show(paints[name] ?? {});
    buttons.forEach((button, at) => {
      button.ariaSelected = names[at] === name;
      button.tabIndex = names[at] === name ? 0 : -1;
    });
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
  stage.addEventListener("pick", () => {
    if (!pickers[current]) open("classify");
    pickers[current]();
  });
  open(first);
  return h("section.side.card", h("div.tabs", { role: "tablist", onkeydown }, buttons), body);
}
