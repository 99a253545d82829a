// A trace, in its four steps.

import { h } from "../kit/dom.js";
import { METRICS, count, percent, short, whole } from "../kit/format.js";
import { bar, table, tableRow } from "../kit/widgets.js";
import { comparison } from "./comparison.js";
import { rowValues } from "./row-values.js";

const ABSTENTIONS = {
  max_distance: "The nearest row is too far away.",
  min_share: "The winner has too small a share of the vote.",
  reject_rate: "The query is stranger than ordinary ones.",
};

const totalOf = (votes) => votes.reduce((sum, { weight }) => sum + weight, 0);

export function verdict({ label, votes, rule, abstained }, palette) {
  if (abstained)
    return h("div.verdict", h("strong", "No label"), h("span", ABSTENTIONS[abstained]));
  const { weight } = votes.find((vote) => vote.label === label);
  const share =
    rule.weights === "uniform" && !rule.class_weights
      ? `${weight} of ${count(rule.k, "vote")}`
      : `${percent(weight / totalOf(votes), 0)} of the weight of ${count(rule.k, "vote")}`;
  return h(
    "div.verdict",
    { "--colour": palette.of(label).colour },
    h("strong", palette.chip(label)),
    h("span", share),
  );
}

export function traceSteps(trace, dataset, palette, { axes, metadata }) {
  const step = (title, ...body) => h("li", h("h3", title), body);
  return h(
    "ol.steps",
    step("Take the query", query(trace, dataset, axes, metadata)),
    step("Measure each row’s distance", distances(trace, dataset, palette)),
    step(
      `Sort, and keep the nearest ${trace.rule.k}`,
      nearest(trace, palette),
      comparison(trace, dataset),
    ),
    step("Count the votes", votes(trace, palette)),
  );
}

function query({ query: values, missing }, dataset, axes, metadata) {
  const first = Object.values(axes ?? {});
  return h(
    "div.query",
    rowValues({ values, metadata }, dataset, { first, missing: missing ?? [] }),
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
  const how = dataset.learned ? "the learned distance" : `${METRICS[metric]} distance${scaled}`;
  return [table(["Row", "Label", "Distance", ""], lines), h("p.hint", `${which}, by ${how}.`)];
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

function votes({ votes: tally, vote_tied: tied, strict_majority: strict }, palette) {
  const lines = tally.map(({ label, weight }) => [
    palette.chip(label),
    bar(weight / totalOf(tally), palette.of(label).colour),
    h("b", short(weight)),
  ]);
  const win = strict ? "A strict majority." : "The most votes, though not a majority.";
  const tie = "A tie, which goes to the tied class with the nearest row.";
  return [h("div.tally", lines), h("p.hint", tied ? tie : win)];
}
