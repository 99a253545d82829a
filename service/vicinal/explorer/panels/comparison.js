// The query beside its nearest rows, with each column's part of their distances.

import { h } from "../kit/dom.js";
import { cell, short, whole } from "../kit/format.js";
import { table } from "../kit/widgets.js";

const [MAX_NEIGHBORS, MAX_COLUMNS] = [9, 40];
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export function comparison(trace, { columns, metadata_columns: metadata }) {
  const neighbors = trace.nearest.slice(0, MAX_NEIGHBORS).map((index) => ({
    ...trace.rows.find((row) => row.index === index),
    parts: byColumn(trace.contributions?.find((each) => each.index === index).parts, columns),
  }));
  const hasParts = neighbors.every(({ parts }) => parts);
  const weightOf = (at) => (hasParts ? sum(neighbors.map(({ parts }) => parts[at])) : 0);
  const order = [...columns.keys()];
  if (columns.length > MAX_COLUMNS) order.sort((a, b) => weightOf(b) - weightOf(a));

  const line = (name, cells) => h("tr", h("th", { scope: "row" }, name), cells);
  const notes = Object.keys(metadata).map((name) =>
    line(name, [h("td"), neighbors.map((row) => h("td.text", cell(row.metadata?.[name] ?? null)))]),
  );
  const values = order.slice(0, MAX_COLUMNS).map((at) => {
    const { name } = columns[at];
    const own = h("td", shown(trace.query[at], trace.missing?.includes(name)));
    return line(name, [own, neighbors.map((row) => valueCell(row, at, name))]);
  });
  const headings = ["Column", "Query", ...neighbors.map(({ id }) => `Row ${id}`)];
  const parts = hasParts
    ? "Under each value is its part of the distance."
    : "The learned distance mixes the columns, so they have no parts of their own.";
  const rest =
    columns.length > MAX_COLUMNS &&
    ` These are ${MAX_COLUMNS} of ${whole(columns.length)} columns.`;
  return [h("div.comparison", table(headings, [...notes, ...values])), h("p.hint", parts, rest)];
}

const shown = (value, isFilled) => (isFilled ? h("i", "filled in") : cell(value));

function valueCell({ values, missing, parts, distance }, at, name) {
  const share = parts && distance ? parts[at] / distance : 0;
  const part = parts && h("small", `+${short(parts[at])}`);
  return h("td.part", { "--share": share }, shown(values[at], missing?.includes(name)), part);
}

/** A vector's numbers each have a part, and here they count together. */
function byColumn(parts, columns) {
  if (!parts || parts.length === columns.length) return parts;
  let end = 0;
  return columns.map(({ width = 1 }) => sum(parts.slice(end, (end += width))));
}
