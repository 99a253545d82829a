// The values of a row or a query, as badges.

import { h } from "../kit/dom.js";
import { cell, whole } from "../kit/format.js";

const LISTED_VALUES = 14;

/** `first` names the columns to put first. `missing` names those that were filled in. */
export function rowValues({ values, metadata }, { columns }, { first = [], missing = [] } = {}) {
  const pairs = columns.map(({ name }, position) => [name, values[position]]);
  const rank = ([name]) => first.includes(name) + missing.includes(name);
  const badge = ([name, value]) =>
    missing.includes(name)
      ? h("span.badge.filled", `${name} `, h("b", "missing"), " filled in")
      : h("span.badge", `${name} `, h("b", cell(value)));
  const badges = pairs.sort((a, b) => rank(b) - rank(a)).map(badge);
  const [listed, rest] = [badges.slice(0, LISTED_VALUES), badges.slice(LISTED_VALUES)];
  const notes = Object.entries(metadata ?? {}).filter(([, value]) => value !== null);
  return h(
    "div.values",
    notes.map(([name, value]) => h("p.note", h("span.hint", `${name} `), cell(value))),
    h("div.row", listed),
    rest.length > 0 && h("details", h("summary", `${whole(rest.length)} more`), h("div.row", rest)),
  );
}
