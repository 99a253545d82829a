// Inputs for the values of a query, typed by column.

import { h } from "./dom.js";
import { whole } from "./format.js";
import { field, select } from "./widgets.js";

const MAX_FIELDS = 120;
const TRUTHS = { "": null, true: true, false: false };

/** Calls `change(column, value)` on each edit. An empty field is a missing value. */
export function valueFields(columns, valueOf, change) {
  const fields = columns.slice(0, MAX_FIELDS).map((column) => {
    const input = inputFor(column, valueOf(column));
    input.addEventListener("change", () => change(column, parse(column, input.value)));
    return field(column.name, input);
  });
  const hidden = columns.length - fields.length;
  const rest = hidden > 0 && h("p.hint", `${whole(hidden)} more columns keep their values.`);
  return h("div.value-fields", fields, rest);
}

function inputFor({ type }, value) {
  const text = String(value ?? "");
  if (type === "boolean") {
    const choices = Object.keys(TRUTHS).map((truth) => [truth, truth || "missing"]);
    return select(choices, text);
  }
  const kind = type === "numeric" ? { type: "number", step: "any" } : {};
  return h("input", { ...kind, value: text, placeholder: "missing" });
}

function parse({ type }, text) {
  if (type === "boolean") return TRUTHS[text];
  if (text === "") return null;
  if (type === "vector") return text.match(/[^\s,[\]]+/g)?.map(Number) ?? null;
  return type === "numeric" ? Number(text) : text;
}
