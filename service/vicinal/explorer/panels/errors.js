// Where 1-NN errs: the rows that go wrong, and the cells that they go wrong in.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { percent, whole } from "../kit/format.js";
import { keep, state } from "../kit/navigation.js";
import { ERROR_SHADES, errorShade } from "../kit/palette.js";
import { button, empty, figures, notices, table, tableRow } from "../kit/widgets.js";
import { viewsOf } from "../map/scene.js";
import { firstJobRows, jobRows, runJob } from "../service/jobs.js";
import { CAUSES, cellCard } from "./cell-card.js";

const N_LISTED = 12;
const SHADED = "Each cell is shaded by the error that the labels in and around it suggest.";
const SOLID = "The solid rows are those whose nearest other row has another label. Click any row.";

export function errorsPanel(context) {
  const { dataset, palette, stage, paint, onPick, lifetime } = context;
  const [activity, opening] = [new Activity(lifetime), new Activity(lifetime)];
  const [card, report] = [h("div"), h("div.stack")];
  let [job, grounds, marks] = [];

  const repaint = () =>
    paint(({ isLayout }) =>
      isLayout
        ? { ground: grounds.layout, marks, caption: SOLID }
        : { ground: grounds.cells, marks, legend: scale(), caption: SHADED },
    );

  function open(index, { isInView } = {}) {
    keep({ cell: index });
    opening.run("Opening the cell", async (task) => {
      const found = await cellCard(job, index, context, rowLink, task);
      marks = found && { subject: index, neighbors: found.mistaken };
      fill(card, found?.element);
      repaint();
      if (isInView) return;
      if (found && stage.scene) stage.reveal(stage.scene.cells[index].site);
      card.scrollIntoView({ block: "nearest" });
    });
  }

  const rowLink = ({ index, id }) => button(String(id), () => open(index), ".link");

  function worstCells(cells) {
    const lines = cells.map((cell) =>
      tableRow([
        rowLink(cell),
        palette.chip(cell.label),
        `${cell.errors} of ${cell.count}`,
        CAUSES[cell.cause]?.name,
      ]),
    );
    return [
      h("h3", "The cells with most errors"),
      table(["Row", "Label", "Wrong", "Likely cause"], lines),
    ];
  }

  function wrongRows(rows) {
    const lines = rows.map((row) =>
      tableRow([rowLink(row), palette.chip(row.label), palette.chip(row.taken_for)]),
    );
    return [h("h3", "Rows that went wrong"), table(["Row", "Is", "Taken for"], lines)];
  }

  activity.run("Testing every cell", async (task) => {
    const done = await runJob(dataset, "cell-errors", {}, task);
    const first = (where, sort) => firstJobRows(done, { where, sort, limit: N_LISTED }, task);
    const [worst, wrong] = await Promise.all([
      first("errors>0", "-errors"),
      first("mistaken=true", "-estimated_error"),
    ]);
    grounds = await groundsOf(done, viewsOf(dataset), task);
    job = done;
    repaint();
    fill(
      report,
      totals(job.result),
      notices(job.warnings),
      h("div", opening.element, card),
      worst.length
        ? [worstCells(worst), wrongRows(wrong)]
        : empty("No cell errs", "Every row’s nearest other row has its label."),
      recalls(job.result.classes, palette),
    );
    if (/^\d+$/.test(state().get("cell"))) open(Number(state().get("cell")), { isInView: true });
  });
  onPick(() => job && open(stage.picked.index));
  const intro = h(
    "p.hint",
    "Each row is left out in turn, and tests the cell of its nearest other row.",
  );
  return h("div.stack", intro, activity.element, report);
}

async function groundsOf(job, views, task) {
  const where = views.includes("cells") ? null : "mistaken=true";
  const rows = views.length ? await jobRows(job, { where }, task) : [];
  const notable = new Set(rows.filter(({ mistaken }) => mistaken).map(({ index }) => index));
  return {
    layout: { notable },
    cells: { shades: rows.map((row) => errorShade(row.estimated_error)) },
  };
}

function totals(result) {
  const { error, n_cells: nCells, n_high_error: nHigh, threshold } = result;
  return [
    figures(
      ["1-NN error", percent(error)],
      ["Balanced error", percent(result.balanced_error)],
      ["Always guessing", percent(result.baseline_error)],
    ),
    h(
      "p.hint",
      `${whole(nHigh)} of ${whole(nCells)} cells err more than ${percent(threshold, 0)}.`,
    ),
  ];
}

function recalls(classes, palette) {
  const rows = classes
    .filter(({ recall }) => recall !== null)
    .sort((a, b) => a.recall - b.recall)
    .slice(0, N_LISTED)
    .map(({ label, n_test: nTest, recall }) =>
      tableRow([palette.chip(label), whole(nTest), percent(recall)]),
    );
  return [h("h3", "The classes found least often"), table(["Class", "Rows", "Recall"], rows)];
}

function scale() {
  const shades = ERROR_SHADES.map((shade) => h("i", { "--colour": shade, "--count": 1 }));
  return h("span.scale", "Estimated error: 0%", h("span.shares", shades), "100%");
}
