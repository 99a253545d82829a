// The controls for how a file is read and measured. Their values are kept in the address.

import { h } from "../kit/dom.js";
import { keep, state } from "../kit/navigation.js";
import { LAYOUT, MEANING, MEASURE, MISSING } from "../kit/reading-options.js";
import { field, select } from "../kit/widgets.js";

const valuesOf = (options) =>
  Object.fromEntries(Object.keys(options).map((name) => [name, state().get(name)]));

export const layoutQuery = () => valuesOf(LAYOUT);

export function readingQuery() {
  const words = state().get("missing")?.split(",") ?? [];
  const missing = words.map((word) => word.trim()).filter(Boolean);
  return { ...valuesOf({ ...LAYOUT, ...MEANING, ...MEASURE }), missing };
}

/** `reveal(message)` opens the further options if the message names one of them. */
export function optionFields(isMeasured, changed) {
  const fields = (options) => Object.entries(options).map((each) => optionField(each, changed));
  const further = { ...LAYOUT, ...MEANING };
  const more = h(
    "details",
    { open: Object.values(valuesOf(further)).some(Boolean) },
    h("summary", "More reading options"),
    h("div.stack", fields(further)),
  );
  const missing = { ...MISSING, hint: "NA, ?, null and the like" };
  return {
    elements: [fields({ missing }), isMeasured && fields(MEASURE), more],
    reveal(message) {
      more.open ||= Object.values(further).some(({ title }) => message.includes(`“${title}`));
    },
  };
}

function optionField([name, { title, choices, hint = "automatic" }], changed) {
  const value = state().get(name) ?? "";
  const control = choices
    ? select([["", hint], ...Object.entries(choices)], value)
    : h("input", { placeholder: hint, value });
  control.addEventListener("change", () => {
    keep({ [name]: control.value || null });
    changed();
  });
  return field(title, control);
}
