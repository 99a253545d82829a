// The quick layer of the map: the query, its neighbors, and rows that are pointed out.

import { INK } from "../kit/palette.js";

const MAX_NUMBERED = 9;
const DIAMOND = [
  [0, -1],
  [1, 0],
  [0, 1],
  [-1, 0],
];

/**
 * Marks may have `ringed` rows, and `neighbors` (nearest first) of either a `query` point or a
 * `subject` row. Rows are given by index.
 */
export function drawMarks(pen, palette, { ringed = [], neighbors = [], query, subject }) {
  const { cells } = pen.view.scene;
  const rows = neighbors.map((index) => cells[index]);
  const origin = query ?? cells[subject]?.site;

  pen.draw(ringed, (index) => pen.marker(cells[index].site, 7.5), { stroke: INK, width: 1.4 });
  if (!origin) return;
  if (!query) {
    const outline = ({ polygon }) => pen.polygon(polygon);
    pen.draw([cells[subject]], outline, { fill: "#ffffff66", stroke: INK, width: 2.5 });
  }
  const spoke = ({ site }) => pen.line([origin, site]);
  pen.draw(rows, spoke, { stroke: "#fff", width: 4, alpha: 0.8 });
  pen.draw(rows, spoke, { stroke: INK, width: 1.5 });
  // The nearest is drawn last, on top.
  for (const [at, row] of [...rows.entries()].reverse()) {
    if (at < MAX_NUMBERED) drawRank(pen, palette, row, at + 1);
    else drawRow(pen, palette, row, 5);
  }
  if (query) {
    pen.draw([query], (point) => pen.marker(point, 9, DIAMOND), {
      fill: INK,
      stroke: "#fff",
      width: 2,
    });
  } else {
    drawRow(pen, palette, cells[subject], 8);
  }
}

function drawRow(pen, palette, { site, label }, radius) {
  const { colour, corners } = palette.of(label);
  const marker = (point) => pen.marker(point, radius, corners);
  pen.draw([site], marker, { stroke: "#fff", width: 5 });
  pen.draw([site], marker, { fill: colour, stroke: INK, width: 1.5 });
}

function drawRank(pen, palette, { site, label }, rank) {
  const disc = (point) => pen.marker(point, 7.5);
  pen.draw([site], disc, { fill: "#fff", stroke: palette.of(label).colour, width: 3 });
  pen.text(String(rank), pen.view.pixelOf(site), { colour: INK, weight: 700 });
}
