// What a dry run found in a file.

import { h } from "../kit/dom.js";
import { count, whole } from "../kit/format.js";
import { Palette } from "../kit/palette.js";
import { figures, legend, notices } from "../kit/widgets.js";

const LISTED_LINES = 8;
const SEPARATORS = { ",": "commas", ";": "semicolons", "\t": "tabs", " ": "spaces" };
const WHY_LABEL = {
  option: "as you chose",
  format: "as the file says",
  dataset: "as in the dataset",
  name: "because of its name",
  last_column: "because it comes last",
};

export function readingReport(dataset) {
  const { reading } = dataset;
  const labelColumn = reading.label_column ?? `column ${reading.label_index}`;
  return [
    figures(
      ["Rows", whole(reading.n_rows)],
      ["Feature columns", whole(dataset.n_features)],
      ["Classes", whole(dataset.classes.length)],
      ["Cells to fill in", whole(reading.n_missing_cells)],
    ),
    h(
      "div.row",
      traits(reading).map((trait) => h("span.badge", trait)),
    ),
    h("p", "Labels come from ", h("strong", labelColumn), `, ${WHY_LABEL[reading.label_reason]}.`),
    legend(new Palette(dataset.classes).legend()),
    reading.n_skipped_lines > 0 && h("p", skipped(reading)),
    notices(dataset.warnings),
  ];
}

function traits({ format, compression, encoding, separator, decimal, sheet, header }) {
  return [
    format,
    compression,
    encoding,
    sheet && `sheet ${sheet}`,
    separator && `separated by ${SEPARATORS[separator] ?? separator}`,
    decimal === "," && "decimal commas",
    header ? "named columns" : "unnamed columns",
  ].filter(Boolean);
}

function skipped({ skipped_lines: lines, n_skipped_lines: total }) {
  const listed = lines.slice(0, LISTED_LINES);
  const places = listed.map(({ line, reason }) => `${line} (${reason.replace("_", " ")})`);
  return `Skipped ${count(total, "line")}: ${places.join(", ")}${total > listed.length ? ", …" : "."}`;
}
