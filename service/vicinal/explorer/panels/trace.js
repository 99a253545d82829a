// A trace, in its four steps.

import { h } from "../kit/dom.js";
import { METRICS, cell, count, short, whole } from "../kit/format.js";
import { bar, table, tableRow } from "../kit/widgets.js";

const LISTED_VALUES = 12;

export function verdict({ label, votes, rule }, palette) {
  const { weight } = votes.find((vote) => vote.label === label);
  return h(
    "div.verdict",
    { "--colour": palette.of(label).colour },
    h("strong", palette.chip(label)),
    h("span", `${weight} of ${count(rule.k, "vote")}`),
  );
}

export function traceSteps(trace, dataset, palette, axes) {
  const step = (title, ...body) => h("li", h("h3", title), body);
  return h(
    "ol.steps",
    step("Take the query", query(trace, dataset, axes)),
    step("Measure each row’s distance", distances(trace, dataset, palette)),
    step(`Sort, and keep the nearest ${trace.rule.k}`, nearest(trace, palette)),
    step("Count the votes", votes(trace, palette)),
  );
}

function query(trace, { columns }, axes) {
  const isAxis = ({ name }) => name === axes?.x || name === axes?.y;
  const values = columns.map(({ name }, position) => ({ name, value: trace.query[position] }));
  const listed = values.toSorted((a, b) => isAxis(b) - isAxis(a)).slice(0, LISTED_VALUES);
  const unlisted = values.length - listed.length;
  return h(
    "div.row.query",
    listed.map(({ name, value }) => h("span.badge", `${name} `, h("b", cell(value)))),
    unlisted > 0 && h("span.hint", `and ${whole(unlisted)} more`),
  );
}

function distances({ rows, metric, nearest: voters }, dataset, palette) {
  const farthest = Math.max(...rows.map(({ distance }) => distance)) || 1;
  const lines = rows.map(({ index, id, label, distance }) =>
    tableRow(
      [
        String(id),
        palette.chip(label),
        short(distance),
        bar(distance / farthest, palette.of(label).colour),
      ],
      voters.includes(index) ? "" : ".passed",
    ),
  );
  const which =
    rows.length < dataset.n_rows
      ? `The nearest ${rows.length} of ${whole(dataset.n_rows)}`
      : "All rows";
  const scaled = dataset.scaling === "none" ? "" : ", after scaling";
  return [
    table(["Row", "Label", "Distance", ""], lines),
    h("p.hint", `${which}, by ${METRICS[metric]} distance${scaled}.`),
  ];
}

function nearest({ rows, nearest: voters, distance_tied: tied }, palette) {
  const ranked = voters.map((index) => rows.find((row) => row.index === index));
  return [
    h(
      "ol.row.neighbors",
      ranked.map(({ rank, id, label }) =>
        h("li.badge", h("b", rank), palette.chip(label, `row ${id}`)),
      ),
    ),
    tied && h("p.hint", "The next row is just as far, so the earlier row was taken."),
  ];
}

function votes({ votes: tally, rule, vote_tied: tied, strict_majority: strict }, palette) {
  const lines = tally.map(({ label, weight }) => [
    palette.chip(label),
    bar(weight / rule.k, palette.of(label).colour),
    h("b", weight),
  ]);
  const win = strict ? "A strict majority." : "The most votes, though not a majority.";
  const tie = "A tie, which goes to the tied class with the nearest row.";
  return [h("div.tally", lines), h("p.hint", tied ? tie : win)];
}
