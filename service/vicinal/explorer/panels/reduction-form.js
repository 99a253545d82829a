// Choosing how to edit or condense.

import { fill, h } from "../kit/dom.js";
import { check, checkbox, field, form, segmented, select } from "../kit/widgets.js";

const KINDS = { edit: "Edit", condense: "Condense" };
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

/** Calls `preview(kind, request)` on submit, and `changed` whenever the choice is another. */
export function reductionForm(preview, changed) {
  const choices = { edit: editChoices(), condense: condenseChoices() };
  let kind = "edit";
  const options = h("div.stack", choices[kind].fields);
  const choose = (chosen) => fill(options, choices[(kind = chosen)].fields);
  const element = form(
    ".stack",
    () => preview(kind, choices[kind].request()),
    segmented("Reduction", KINDS, kind, choose),
    options,
    h("button", "Preview"),
  );
  element.addEventListener("input", changed);
  return element;
}

function editChoices() {
  const onchange = () => (k.disabled = method.value === "tomek");
  const method = select(Object.entries(EDIT_METHODS), "wilson", { onchange });
  const k = h("input", { type: "number", min: 1, value: 3, required: true });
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

function condenseChoices() {
  const onchange = () => (prune.disabled = method.value === "boundary");
  const method = select(Object.entries(CONDENSE_METHODS), "hart", { onchange });
  const [editFirst, prune] = [checkbox(), checkbox()];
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
