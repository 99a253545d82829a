// Colouring the cells by how often 1-NN errs in them.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { percent, whole } from "../kit/format.js";
import { ERROR_SHADES, errorShade } from "../kit/palette.js";
import { button, empty, figures, notices, table, tableRow } from "../kit/widgets.js";
import { obstacleTo } from "../map/scene.js";
import { call } from "../service/api.js";
import { jobRows, runJob } from "../service/jobs.js";

const N_WORST = 15;
const CAUSES = {
  wrong_label: "wrong label",
  boundary: "boundary",
  sparse: "few rows",
  noise: "noise",
};
const CAPTION = "Each cell is shaded by the error that the labels in and around it suggest.";

export function errorsPanel({ dataset, palette, stage, paint, lifetime }) {
  const activity = new Activity(lifetime);
  const report = h("div.stack");
  let ground;

  const repaint = (marks) => paint({ ground, marks, legend: scale(), caption: CAPTION });

  function rowName({ index, id }) {
    if (!ground) return String(id);
    const locate = () => {
      repaint({ subject: index });
      stage.reveal(index);
    };
    return button(String(id), locate, ".link");
  }

  function worstCells(cells) {
    if (!cells.length) return empty("No cell errs", "Every row’s nearest other row has its label.");
    const rows = cells.map((cell) =>
      tableRow([
        rowName(cell),
        palette.chip(cell.label),
        `${cell.errors} of ${cell.count}`,
        CAUSES[cell.cause],
      ]),
    );
    return [
      h("h3", "The cells with most errors"),
      table(["Row", "Label", "Wrong", "Likely cause"], rows),
    ];
  }

  activity.run("Testing every cell", async (task) => {
    const job = await runJob(dataset, "cell-errors", {}, task);
    const query = { sort: "-errors", where: "errors>0", limit: N_WORST };
    const worst = await call(`jobs/${job.id}/rows`, { query, signal: task.signal });
    if (!obstacleTo(dataset)) {
      const shades = [];
      for (const cell of await jobRows(job, {}, task))
        shades[cell.index] = errorShade(cell.estimated_error);
      ground = { shades };
      repaint();
    }
    fill(
      report,
      totals(job.result),
      notices(job.warnings),
      worstCells(worst.items),
      recalls(job.result.classes, palette),
    );
  });
  const intro = h(
    "p.hint",
    "Each row is left out in turn, and tests the cell of its nearest other row.",
  );
  return h("div.stack", intro, activity.element, report);
}

function totals(result) {
  const { error, n_cells: nCells, n_high_error: nHigh, threshold } = result;
  return [
    figures(
      ["1-NN error", percent(error)],
      ["Balanced error", percent(result.balanced_error)],
      ["Always guessing", percent(result.baseline_error)],
    ),
    h("p.hint", `${whole(nHigh)} of ${whole(nCells)} cells err more than ${percent(threshold, 0)}.`),
  ];
}

function recalls(classes, palette) {
  const rows = classes
    .filter(({ recall }) => recall !== null)
    .sort((a, b) => a.recall - b.recall)
    .slice(0, N_WORST)
    .map(({ label, n_test: nTest, recall }) =>
      tableRow([palette.chip(label), whole(nTest), percent(recall)]),
    );
  return [h("h3", "The classes found least often"), table(["Class", "Rows", "Recall"], rows)];
}

function scale() {
  const shades = ERROR_SHADES.map((shade) => h("i", { "--colour": shade, "--count": 1 }));
  return h("span.scale", "Estimated error: 0%", h("span.shares", shades), "100%");
}
