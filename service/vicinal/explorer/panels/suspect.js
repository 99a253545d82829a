// One suspect label, its evidence, and the choice of a better one.

import { h } from "../kit/dom.js";
import { percent, short } from "../kit/format.js";
import { button, check, checkbox, select } from "../kit/widgets.js";
import { rowValues } from "./row-values.js";

const MAX_CHOICES = 200;

/** `ticked` is the label that it is to get, if any. `decide(suspect, label)` gets null for none. */
export function suspectCard(suspect, row, ticked, { dataset, palette }, { decide, locate }) {
  const { id, label, score, neighbors, conflict } = suspect;
  const labels = alternatives(suspect, ticked, dataset);
  const report = () => decide(suspect, accept.checked ? labels[choice.value] : null);
  const accept = checkbox({
    "aria-label": `Relabel row ${id}`,
    checked: ticked !== undefined,
    onchange: report,
  });
  const onchange = () => {
    accept.checked = true;
    report();
  };
  const choices = labels.map((other, at) => [at, String(other)]);
  const choice = select(choices, 0, { "aria-label": `New label of row ${id}`, onchange });
  const witnesses = neighbors.map((near) =>
    h("li.badge", { title: `Row ${near.id}` }, palette.chip(near.label), short(near.distance)),
  );
  return h(
    "li.stack",
    h(
      "div.row",
      h("h3", `Row ${id}`),
      palette.chip(label),
      h("span.score", `${percent(score, 0)} likely wrong`),
    ),
    rowValues(row, dataset),
    h("div", h("p.hint", "Its nearest rows, and their distances"), h("ol.witnesses", witnesses)),
    conflict !== null && h("p.hint", "Another row has the same values and a different label."),
    h(
      "div.row",
      decide && labels.length > 0 && [check("Relabel as", accept), choice],
      locate && button("Show on map", () => locate(suspect), ".link"),
    ),
  );
}

/** The suggestion comes first, then the neighbors' labels, then the other classes. */
function alternatives({ label, suggested_label: suggested, neighbors }, ticked, { classes }) {
  const others = [...neighbors, ...classes.slice(0, MAX_CHOICES)].map((each) => each.label);
  return [...new Set([ticked ?? suggested, suggested, ...others])].filter(
    (other) => other !== label,
  );
}
