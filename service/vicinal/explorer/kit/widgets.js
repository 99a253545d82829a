// The small parts that every screen is made of.

import { fill, h } from "./dom.js";
import { worded } from "./wording.js";

export const button = (text, onclick, classes = "") =>
  h(`button${classes}`, { type: "button", onclick }, text);

export const field = (name, control) => h("label.field", h("span", name), control);

export const check = (name, box) => h("label.check", box, name);

export const checkbox = (attributes) => h("input", { type: "checkbox", ...attributes });

export function form(classes, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h(`form${classes}`, { onsubmit }, children);
}

/** `choices` are `[value, text]` pairs. */
export function select(choices, chosen, attributes = {}) {
  const options = choices.map(([value, text]) =>
    h("option", { value: String(value), selected: value === chosen }, text),
  );
  return h("select", attributes, options);
}

export const nameInput = (value) =>
  h("input", {
    value,
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,99}",
    title: "Letters, digits, dots, dashes and underscores",
    spellcheck: "false",
  });

/** Radio buttons that look like one switch. `choices` maps each value to its text. */
export function segmented(name, choices, chosen, choose) {
  const segments = Object.entries(choices).map(([value, text]) => {
    const radio = { type: "radio", name, checked: value === chosen, onchange: () => choose(value) };
    return h("label", h("input", radio), text);
  });
  return h("div.segmented", { role: "radiogroup", "aria-label": name }, segments);
}

// These qualify figures that no screen shows.
const BESIDE_THE_POINT = ["curve_not_settled", "few_test_rows"];

export const notices = (warnings) =>
  warnings
    .filter(({ code }) => !BESIDE_THE_POINT.includes(code))
    .map(({ message }) => h("p.notice", worded(message)));

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

export const figures = (...pairs) =>
  h(
    "dl.figures",
    pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

export const legend = (...chips) => h("div.legend", { tabindex: 0 }, chips);

export const bar = (share, colour) =>
  h("span.bar", { "aria-hidden": "true", "--share": share, "--colour": colour });

export const tableRow = (cells, classes = "") =>
  h(
    `tr${classes}`,
    cells.map((content) => h("td", content)),
  );

/** It scrolls within its place, so the keyboard must be able to reach it. */
export function table(headings, rows) {
  const head = headings.map((heading) => (heading ? h("th", { scope: "col" }, heading) : h("td")));
  const whole = h("table", h("thead", h("tr", head)), h("tbody", rows));
  return h("div.scroller", { tabindex: 0 }, whole);
}

export const section = (title, ...body) => h("section.card.stack", h("h2", title), body);

/** A long list, a few at a time. `render` may be async, and gives the elements for some items. */
export function inParts(items, size, list, render) {
  let nShown = 0;
  const more = button("Show more", extend);
  async function extend() {
    const some = items.slice(nShown, (nShown += size));
    if (nShown >= items.length) fill(holder);
    list.append(...(await render(some)));
  }
  const holder = h("div", more);
  extend();
  return holder;
}

/** Calls `open(file)`. `face` is what is seen of it, and `classes` say how it looks. */
export function fileChooser(classes, open, ...face) {
  const take = ([file]) => {
    zone.classList.remove("armed");
    input.value = "";
    if (file) open(file);
  };
  const input = h("input.unseen", { type: "file", onchange: () => take(input.files) });
  const dropping = {
    ondragover: () => zone.classList.add("armed"),
    ondragleave: () => zone.classList.remove("armed"),
    ondrop: (event) => take(event.dataTransfer.files),
  };
  const zone = h(`label.chooser${classes}`, dropping, input, face);
  return zone;
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Ask before what cannot be undone. `proceed` is called only if the person agrees. */
export function confirmed(question, verb, proceed, ...details) {
  const agree = () => {
    dialog.close();
    proceed();
  };
  const keep = h(
    "button",
    { type: "button", autofocus: true, onclick: () => dialog.close() },
    "Keep",
  );
  const answers = h("div.row", h("button.danger", verb), keep);
  const dialog = h(
    "dialog.card",
    { "aria-label": question, onclose: () => dialog.remove() },
    form(".stack", agree, h("h2", question), details, answers),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
}
