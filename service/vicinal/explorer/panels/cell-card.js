// One row and its cell: its values, who went wrong there, why, and what helps.

import { h } from "../kit/dom.js";
import { count } from "../kit/format.js";
import { addressOf } from "../kit/navigation.js";
import { rowsWith } from "../service/datasets.js";
import { firstJobRows } from "../service/jobs.js";
import { rowValues } from "./row-values.js";

const N_MISTAKEN = 9;

/** A remedy is its words, and the page on which it is found. */
export const CAUSES = {
  wrong_label: {
    name: "wrong label",
    meaning: "The rows around it agree on another label, so its own is probably wrong.",
    remedy: ["Correct it under Review", "review"],
  },
  boundary: {
    name: "boundary",
    meaning: "Classes meet or overlap here, and one neighbor cannot tell them apart.",
    remedy: ["Tune the distance and k under Accuracy", "accuracy"],
  },
  sparse: {
    name: "few rows",
    meaning: "Few rows lie near it, or its class has few, so its cell reaches too far.",
    remedy: ["Append more rows like it under Manage", "manage"],
  },
  noise: {
    name: "noise",
    meaning: "Its neighborhood agrees with it. The rows that go wrong here are strays.",
    remedy: ["Check their labels under Review", "review"],
  },
};

/** `{element, mistaken}`, with the indices of the rows that went wrong in it. Null if it is gone. */
export async function cellCard(job, index, { reference, dataset, palette }, rowLink, task) {
  const [[cell], mistaken] = await Promise.all([
    firstJobRows(job, { where: `index=${index}` }, task),
    firstJobRows(job, { where: [`neighbor=${index}`, "mistaken=true"], limit: N_MISTAKEN }, task),
  ]);
  if (!cell) return null;
  const [row] = (await rowsWith(dataset, [cell.id], task)).values();
  const [nearest] = cell.mistaken
    ? await firstJobRows(job, { where: `index=${cell.neighbor}` }, task)
    : [];
  const { name, meaning, remedy } = CAUSES[cell.cause] ?? {};
  const victims = mistaken.map((each) =>
    h("li.row", "Row", rowLink(each), "is", palette.chip(each.label)),
  );
  const element = h(
    "section.inset.stack",
    h("div.row", h("h3", `Row ${cell.id}`), palette.chip(cell.label)),
    rowValues(row, dataset),
    nearest
      ? h("p.row", "It is taken for", palette.chip(cell.taken_for), "by row", rowLink(nearest))
      : h("p", "Its nearest other row has the same label."),
    h(
      "div",
      h(
        "p",
        `${count(cell.count, "row falls", "rows fall")} in its cell`,
        cell.errors ? `, and ${cell.errors} wrongly taken for ${cell.label}:` : ".",
      ),
      h("ul", victims),
    ),
    name &&
      h(
        "p",
        h("b", `Likely cause: ${name}. `),
        meaning,
        " ",
        h("a", { href: addressOf(reference, remedy[1]) }, remedy[0]),
        ".",
      ),
  );
  return { element, mistaken: mistaken.map((each) => each.index) };
}
