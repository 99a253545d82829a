// The query, as fields. It is typed, taken from the map, or taken from one of the rows.

import { h } from "../kit/dom.js";
import { valueFields } from "../kit/value-fields.js";
import { button } from "../kit/widgets.js";

/** `edit(position, value)` follows each edit. `show` fills the fields in, and `say` tells whence. */
export function queryForm(dataset, edit, takeNextRow) {
  const { columns } = dataset;
  const fields = valueFields(columns, (column, value) => edit(columns.indexOf(column), value));
  const note = h("p.hint");
  return {
    element: h(
      "div.stack.query-form",
      fields.element,
      h("div.row.ends", note, button("Take a row", takeNextRow)),
    ),
    say: (origin) => (note.textContent = origin),
    show: (values) => fields.show((column) => values[columns.indexOf(column)]),
  };
}

/** Calls `choose(k)`, with null while the field holds no k that can vote. */
export function kChooser(value, max, choose) {
  const range = { min: 1, max, value, required: true };
  const oninput = ({ target }) => {
    (target === slider ? number : slider).value = target.value;
    choose(number.validity.valid ? number.valueAsNumber : null);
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
