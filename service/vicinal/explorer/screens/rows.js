// A dataset's rows with their metadata, a page at a time and under a filter.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { cell, whole } from "../kit/format.js";
import { addressOf, changed, go, state } from "../kit/navigation.js";
import { button, empty, field, form, select, table, tableRow } from "../kit/widgets.js";
import { ask } from "../service/api.js";
import { stringify } from "../service/json.js";

const [ROWS_A_PAGE, MAX_COLUMNS] = [50, 70];
const SIGNS = { "=": "is", "!=": "is not", "<": "<", "<=": "≤", ">": ">", ">=": "≥" };

export function rowsPage(context) {
  const { dataset, lifetime } = context;
  const [activity, found] = [new Activity(lifetime), h("div.stack")];
  const [where, cursor] = [state().getAll("where"), state().get("cursor")];

  activity.run("Loading rows", async ({ signal }) => {
    const page = await ask(dataset, "rows", {
      query: { where, cursor, limit: ROWS_A_PAGE },
      signal,
    });
    const link = (text, to) => h("a.button", { href: changed({ cursor: to }) }, text);
    const unlisted = dataset.columns.length - MAX_COLUMNS;
    fill(
      found,
      page.items.length
        ? rowTable(page.items, context)
        : empty("No row passes", "Remove a filter."),
      h(
        "div.row",
        cursor && link("First rows", null),
        page.next_cursor && link("Next rows", page.next_cursor),
        unlisted > 0 && h("span.hint", `${whole(unlisted)} more columns are in a download.`),
      ),
    );
  });
  return h("section.card.stack.rows", filters(dataset, where), activity.element, found);
}

function filters({ columns, metadata_columns: metadata }, where) {
  const refilter = (conditions) => go(changed({ where: conditions, cursor: null }));
  const plain = columns.filter(({ type }) => type !== "vector").map(({ name }) => name);
  const names = [...new Set(["label", "id", ...Object.keys(metadata), ...plain])];
  const [column, sign] = [select(names.map((name) => [name, name])), select(Object.entries(SIGNS))];
  const value = h("input");
  const add = () => refilter([...where, column.value + sign.value + value.value]);
  const removers = where.map((condition) => {
    const remover = button(
      `${condition} ×`,
      () => refilter(where.filter((other) => other !== condition)),
      ".badge",
    );
    return Object.assign(remover, { ariaLabel: `Remove the filter ${condition}` });
  });
  const fields = [field("Column", column), field("Test", sign), field("Value", value)];
  return form(".row.fields", add, fields, h("button", "Filter"), removers);
}

function rowTable(rows, { reference, dataset, palette }) {
  const metadata = Object.keys(dataset.metadata_columns);
  const columns = dataset.columns.slice(0, MAX_COLUMNS).map(({ name }) => name);
  const text = (value) =>
    value === null ? h("span.hint", "missing") : h("span", { title: cell(value) }, cell(value));
  const lines = rows.map((row) => {
    const href = addressOf(reference, "classify", {
      row: stringify(row.id),
      version: state().get("version"),
    });
    return tableRow([
      h("a", { href }, String(row.id)),
      palette.chip(row.label),
      ...metadata.map((name) => text(row.metadata[name] ?? null)),
      ...row.values.slice(0, MAX_COLUMNS).map(text),
    ]);
  });
  return table(["Row", dataset.label_column ?? "Label", ...metadata, ...columns], lines);
}
