// Inputs for the values of a query, typed by column.

import { h } from "./dom.js";
import { whole } from "./format.js";
import { field, select } from "./widgets.js";

const [MAX_FIELDS, MAX_CHOICES] = [120, 1000];
const TRUTHS = [true, false];

/**
 * Calls `change(column, value)` on each `event`. An empty field is a missing value, and one that
 * holds no value at all is undefined. `show` puts other values in the same fields.
 */
export function valueFields(columns, change, event = "input") {
  const inputs = columns.slice(0, MAX_FIELDS).map((column) => {
    const input = inputFor(column);
    input.element.addEventListener(event, () => change(column, input.read()));
    return { ...input, column };
  });
  const hidden = columns.length - inputs.length;
  return {
    element: h(
      "div.value-fields",
      inputs.map(({ column, element }) => field(column.name, element)),
      hidden > 0 && h("p.hint", `${whole(hidden)} more columns keep their values.`),
    ),
    show: (valueOf) => inputs.forEach(({ column, write }) => write(valueOf(column))),
  };
}

function inputFor({ type, categories, width }) {
  const values = type === "boolean" ? TRUTHS : categories;
  if (values?.length && values.length <= MAX_CHOICES) {
    const choices = values.map((value, at) => [at, String(value)]);
    const element = select([
      [-1, "missing"],
      ...choices.sort(([, a], [, b]) => a.localeCompare(b)),
    ]);
    return {
      element,
      read: () => values[element.value] ?? null,
      write: (value) => (element.value = values.indexOf(value)),
    };
  }
  const kind = type === "numeric" ? { type: "number", step: "any" } : {};
  const element = h(type === "vector" ? "input.wide" : "input", {
    ...kind,
    placeholder: type === "vector" ? `${whole(width)} numbers` : "missing",
  });
  return {
    element,
    read: () => (element.validity.valid ? parse(type, element.value) : undefined),
    write: (value) => (element.value = String(value ?? "")),
  };
}

function parse(type, text) {
  if (text === "") return null;
  if (type !== "vector") return type === "numeric" ? Number(text) : text;
  const numbers = text.match(/[^\s,[\]]+/g)?.map(Number);
  return numbers?.every(Number.isFinite) ? numbers : undefined;
}
