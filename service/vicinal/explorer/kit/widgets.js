// The small parts that every screen is made of.

import { h } from "./dom.js";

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

export const notices = (warnings) => warnings.map(({ message }) => h("p.notice", message));

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

export const figures = (...pairs) =>
  h(
    "dl.figures",
    pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

export const bar = (share, colour) =>
  h("span.bar", { "aria-hidden": "true", "--share": share, "--colour": colour });

export const tableRow = (cells, classes = "") =>
  h(
    `tr${classes}`,
    cells.map((content) => h("td", content)),
  );

export function table(headings, rows) {
  const head = headings.map((heading) => h("th", { scope: "col" }, heading));
  return h("div.scroller", h("table", h("thead", h("tr", head)), h("tbody", rows)));
}
