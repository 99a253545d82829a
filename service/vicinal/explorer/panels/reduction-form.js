// Choosing how to edit, condense or make prototypes.

import { fill, h } from "../kit/dom.js";
import { check, checkbox, field, form, segmented, select } from "../kit/widgets.js";

export const KINDS = { edit: "Edit", condense: "Condense", prototypes: "Prototypes" };
const EDIT_METHODS = {
  wilson: "Wilson: one vote",
  repeated: "Repeated until stable",
  all_knn: "Every k up to this one",
  tomek: "Tomek links",
};
const CONDENSE_METHODS = {
  hart: "Hart",
  fcnn: "FCNN: fast on large data",
  boundary: "Keep the exact boundary",
};
const PROTOTYPE_METHODS = { lvq: "Placed to classify well", kmeans: "The centres of each class" };
const PROTOTYPES_A_ROW = 0.02;

/**
 * Calls `preview(kind, request)` on submit, and `changed` whenever the choice is another. It starts
 * as `first` has it, which is a request with its `kind`.
 */
export function reductionForm(dataset, first, preview, changed) {
  const builders = { edit: editChoices, condense: condenseChoices, prototypes: prototypeChoices };
  let kind = first.kind ?? "edit";
  const choices = {};
  const fieldsOf = (name) =>
    (choices[name] ??= builders[name](name === first.kind ? first : {}, dataset)).fields;
  const options = h("div.stack", fieldsOf(kind));
  const element = form(
    ".stack",
    () => preview(kind, choices[kind].request()),
    segmented("Reduction", KINDS, kind, (chosen) => fill(options, fieldsOf((kind = chosen)))),
    options,
    h("button", "Preview"),
  );
  element.addEventListener("input", changed);
  return element;
}

function editChoices(first) {
  const onchange = () => (k.disabled = method.value === "tomek");
  const method = select(Object.entries(EDIT_METHODS), first.method, { onchange });
  const k = h("input", { type: "number", min: 1, value: first.k ?? 3, required: true });
  onchange();
  return {
    fields: [
      h("p.hint", "Remove the rows that their neighbors outvote. This smooths the boundary."),
      h("div.row.ends", field("Method", method), field("Voters", k)),
    ],
    request: () => ({
      method: method.value,
      ...(!k.disabled && { k: k.valueAsNumber, tie_break: "nearest" }),
    }),
  };
}

function condenseChoices(first) {
  const onchange = () => (prune.disabled = method.value === "boundary");
  const method = select(Object.entries(CONDENSE_METHODS), first.method, { onchange });
  const [editFirst, prune] = [
    checkbox({ checked: first.edit_first }),
    checkbox({ checked: first.prune }),
  ];
  onchange();
  return {
    fields: [
      h("p.hint", "Keep only the rows that 1-NN needs. Most of them lie along the boundary."),
      field("Method", method),
      h("div.row", check("Edit first", editFirst), check("Prune afterwards", prune)),
    ],
    request: () => ({
      method: method.value,
      edit_first: editFirst.checked,
      prune: prune.checked && !prune.disabled,
    }),
  };
}

function prototypeChoices(first, { n_rows: max, classes: { length: min } }) {
  const method = select(Object.entries(PROTOTYPE_METHODS), first.method);
  const value = first.size ?? Math.min(Math.max(3 * min, Math.round(PROTOTYPES_A_ROW * max)), max);
  const size = h("input", { type: "number", min, max, value, required: true });
  return {
    fields: [
      h("p.hint", "Replace the rows with a few new ones that stand for them."),
      h("div.row.ends", field("Method", method), field("How many", size)),
    ],
    request: () => ({ method: method.value, size: size.valueAsNumber }),
  };
}
