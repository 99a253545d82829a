// A file's columns, the role that each was given, and the choice to ignore it.

import { h } from "../kit/dom.js";
import { whole } from "../kit/format.js";
import { checkbox, table, tableRow } from "../kit/widgets.js";

const MAX_LISTED = 200;
const WHY_IGNORED = {
  option: "ignored",
  empty: "ignored: empty",
  notes: "ignored: notes",
  id: "ignored: looks like ids",
  serial_number: "ignored: serial numbers",
  name: "ignored: names",
  free_text: "ignored: free text",
  declared: "ignored: as the file says",
  weight: "ignored: row weights",
};

/** The columns in the file's order. A reading places all but the features, which fill the gaps. */
export function columnsOf({ reading, columns: features }) {
  const placed = new Map();
  for (const { index, name, reason } of reading.ignored_columns) {
    placed.set(index, {
      name,
      role: WHY_IGNORED[reason] ?? "ignored",
      optional: reason === "option",
    });
  }
  for (const { index, header, type } of reading.metadata_columns)
    placed.set(index, { name: header, type, role: "metadata", optional: true });
  if (reading.id_index !== null)
    placed.set(reading.id_index, { name: reading.id_column, role: "row id" });
  placed.set(reading.label_index, { name: reading.label_column, role: "label" });

  const unplaced = features.values();
  const feature = ({ name, type }) => ({ name, type, role: "feature", optional: true });
  const columns = Array.from(
    { length: placed.size + features.length },
    (_, position) => placed.get(position) ?? feature(unplaced.next().value),
  );
  // The service takes a name before a position, so a position that is also a name will not do.
  const names = new Set(reading.header ? columns.map(({ name }) => name) : []);
  return columns.map((column, position) => ({
    ...column,
    title: (reading.header && column.name) || `Column ${position}`,
    missing: Object.hasOwn(reading.missing_cells, column.name)
      ? reading.missing_cells[column.name]
      : 0,
    reference: names.has(String(position)) && column.name ? column.name : String(position),
  }));
}

export function columnTable(columns, options, change) {
  const rows = columns.slice(0, MAX_LISTED).map((column, position) => {
    const { reference, title, role, type, missing, optional } = column;
    const use = checkbox({
      id: `use-${position}`,
      "aria-label": `Use ${title}`,
      checked: !role.startsWith("ignored"),
      disabled: !optional,
      onchange: () => {
        const others = options.ignore.filter((ignored) => ignored !== reference);
        change({ ignore: use.checked ? others : [...others, reference] });
      },
    });
    const badge = h(role === "label" ? "span.badge.strong" : "span.badge", role);
    return tableRow([use, title, badge, type, missing > 0 && whole(missing)]);
  });
  const unlisted = columns.length - rows.length;
  return [
    table(["Use", "Column", "Role", "Type", "Missing"], rows),
    unlisted > 0 && h("p.hint", `And ${whole(unlisted)} more columns.`),
  ];
}
