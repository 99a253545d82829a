// One suspect label, its evidence, and the choice of a better one.

import { h } from "../kit/dom.js";
import { percent, short } from "../kit/format.js";
import { button, check, checkbox, select } from "../kit/widgets.js";

const MAX_CHOICES = 200;

/** `decide(id, label)` gets null when the row is to keep its label. */
export function suspectCard(suspect, dataset, palette, { decide, locate }) {
  const { id, label, score, neighbors, conflict } = suspect;
  const labels = alternatives(suspect, dataset);
  const report = () => decide(id, accept.checked ? labels[choice.value] : null);
  const accept = checkbox({ "aria-label": `Relabel row ${id}`, onchange: report });
  const choice = select(
    labels.map((other, at) => [at, String(other)]),
    0,
    {
      "aria-label": `New label of row ${id}`,
      onchange: () => {
        accept.checked = true;
        report();
      },
    },
  );
  const witnesses = neighbors.map((row) =>
    h("li.badge", { title: `Row ${row.id}` }, palette.chip(row.label), short(row.distance)),
  );
  return h(
    "li.stack",
    h(
      "div.row",
      h("h3", `Row ${id}`),
      palette.chip(label),
      h("span.score", `${percent(score, 0)} likely wrong`),
    ),
    h("div", h("p.hint", "Its nearest rows, and their distances"), h("ol.witnesses", witnesses)),
    conflict !== null && h("p.hint", "Another row has the same values and a different label."),
    h(
      "div.row",
      check("Relabel as", accept),
      choice,
      locate && button("Show on map", () => locate(suspect), ".link"),
    ),
  );
}

/** The suggestion comes first, then the neighbors' labels, then the other classes. */
function alternatives({ label, suggested_label: suggested, neighbors }, { classes }) {
  const others = [...neighbors, ...classes.slice(0, MAX_CHOICES)].map((each) => each.label);
  return [...new Set([suggested, ...others])].filter((other) => other !== label);
}
