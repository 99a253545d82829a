// A file's columns with their first cells, and the role and the type of each to be chosen.

import { h } from "../kit/dom.js";
import { whole } from "../kit/format.js";
import { TYPES } from "../kit/reading-options.js";
import { checkbox, field, select, table, tableRow } from "../kit/widgets.js";

const MAX_LISTED = 300;
const AUTOMATIC = ["", "automatic"];
const ROLES = { feature: "feature", metadata: "metadata", id: "row id" };
const TYPE_CHOICES = [AUTOMATIC, ...TYPES.map((type) => [type, type])];

/** A preview's columns, with what was chosen and, unless it was refused, what a dry run found. */
export function columnsOf(preview, choices, dataset, faults) {
  const found = dataset ? readAs(dataset) : new Map();
  const unread = dataset ? { role: "ignore" } : {};
  const { missing_cells: gaps = {} } = dataset?.reading ?? {};
  return preview.columns.map(({ name, cells }, index) => {
    const { role, type, stored } = found.get(index) ?? unread;
    const chosen = choices.at(index);
    return {
      index,
      title: name ?? `Column ${index}`,
      cells,
      role: role ?? chosen.role ?? "",
      type: type ?? chosen.type ?? "",
      nMissing: Object.hasOwn(gaps, stored) ? gaps[stored] : 0,
      isFaulty: faults.some(({ column }) => column === (name ?? String(index))),
    };
  });
}

function readAs({ reading, columns }) {
  const found = new Map();
  for (const [at, index] of reading.feature_indices.entries())
    found.set(index, { role: "feature", type: columns[at].type, stored: columns[at].name });
  for (const { index } of reading.metadata_columns) found.set(index, { role: "metadata" });
  return found.set(reading.id_index, { role: "id" }).set(reading.label_index, { role: "label" });
}

/** `choose(index, {role, type})` is told each edit. */
export function labelChoice(columns, choose) {
  const chosen = columns.find(({ role }) => role === "label")?.index ?? "";
  const choices = columns.map(({ index, title }) => [index, title]);
  const onchange = ({ target }) => choose(Number(target.value), { role: "label", type: null });
  const control = select(chosen === "" ? [AUTOMATIC, ...choices] : choices, chosen, {
    id: "label-column",
    onchange,
  });
  return field("Label column", control);
}

export function columnTable(columns, choose) {
  const rows = columns.slice(0, MAX_LISTED).map((column) => columnRow(column, choose));
  const unlisted = columns.length - rows.length;
  return [
    table(["Use", "Column", "Role", "Type", "Missing"], rows),
    unlisted > 0 && h("p.hint", `And ${whole(unlisted)} more columns.`),
  ];
}

function columnRow({ index, title, cells, role, type, nMissing, isFaulty }, choose) {
  const control = (name, onchange) => ({
    id: `${name}-${index}`,
    "aria-label": name === "Use" ? `Use ${title}` : `${name} of ${title}`,
    onchange: ({ target }) => choose(index, onchange(target)),
  });
  // The service makes a feature of any column that is given a type.
  const guessed = cells.every((text) => Number.isFinite(Number(text?.replace(",", ".") ?? 0)))
    ? "numeric"
    : "categorical";
  const use = control("Use", ({ checked }) => ({ role: checked ? null : "ignore", type: null }));
  const asRole = control("Role", ({ value }) => ({
    role: value,
    type: value === "feature" ? guessed : null,
  }));
  const asType = control("Type", ({ value }) => ({ role: value && "feature", type: value }));
  const roles = Object.entries(ROLES);
  const badge = h(
    role === "label" ? "span.badge.strong" : "span.badge",
    role === "label" ? role : "ignored",
  );
  const sample = cells.map((text) => text || "–").join(" · ");
  return tableRow(
    [
      checkbox({ ...use, checked: role !== "ignore", disabled: role === "label" }),
      [h("b", title), h("p.hint.sample", { title: sample }, sample)],
      role === "label" || role === "ignore"
        ? badge
        : select(role ? roles : [AUTOMATIC, ...roles], role, asRole),
      (role === "feature" || !role) && select(TYPE_CHOICES, type, asType),
      nMissing > 0 && whole(nMissing),
    ],
    isFaulty ? ".faulty" : "",
  );
}
