// A scene is the cells of one plane, or the layout of all rows, ready to be drawn.

import { ask } from "../service/api.js";
import { jobRows, runJob } from "../service/jobs.js";

export const [MAX_CELLS, MAX_LAID_OUT] = [100_000, 250_000];
// Filling the frame takes a second request, which is worth it only while that is quick.
const MAX_ROWS_TO_REFIT = 10_000;
const MAX_ELONGATION = 3;
const MARGIN = 0.05;
const NO_POLYGON = [];

export const numericColumns = (dataset) => dataset.columns.filter(({ type }) => type === "numeric");

/** The views that a dataset has, of which the first is where it opens. */
export function viewsOf(dataset) {
  const { n_rows: nRows, n_features: width, metric } = dataset;
  const hasCells = metric === "sqeuclidean" && numericColumns(dataset).length >= 2;
  if (hasCells && width === 2) return nRows <= MAX_CELLS ? ["cells"] : [];
  return [nRows <= MAX_LAID_OUT && "layout", hasCells && nRows <= MAX_CELLS && "cells"].filter(
    Boolean,
  );
}

export const layoutJob = (dataset, task) => runJob(dataset, "layout", {}, task);

export async function loadLayout(dataset, aspect, task) {
  const job = await layoutJob(dataset, task);
  const rows = await jobRows(job, {}, task);
  const cells = rows.map(({ index, id, label, x, y }) => ({
    index,
    id,
    label,
    site: [x, y],
    polygon: NO_POLYGON,
  }));
  const [[left, right], [bottom, top]] = ["x", "y"].map((axis) =>
    [Math.min, Math.max].map((pick) =>
      rows.reduce((most, row) => pick(most, row[axis]), rows[0][axis]),
    ),
  );
  const margin = MARGIN * Math.max(right - left, top - bottom) || 1;
  const box = widened([left - margin, bottom - margin, right + margin, top + margin], aspect);
  const { label_agreement: agreement } = job.result;
  return {
    cells,
    box,
    agreement,
    regions: [],
    boundary: [],
    stretch: 1,
    toScale: true,
    isLayout: true,
  };
}

/** The row whose cell holds a point, or else the row that lies nearest to it. */
export function rowAt({ cells, stretch }, [x, y]) {
  const gap = ({ site }) => Math.hypot(site[0] - x, (site[1] - y) * stretch);
  const crosses = ([ax, ay], at, polygon) => {
    const [bx, by] = polygon.at(at - 1);
    return ay > y !== by > y && x < ax + ((y - ay) / (by - ay)) * (bx - ax);
  };
  const owner = cells.find(({ polygon }) => polygon.filter(crosses).length % 2);
  return owner ?? cells.reduce((best, each) => (gap(each) < gap(best) ? each : best));
}

/** `plane` is `{x, y, at}`, where `at` maps other columns to values. `aspect` is the frame's. */
export async function loadCells(dataset, { x, y, at }, aspect, { signal }) {
  const cuts = [...at].filter(([name, value]) => value !== null && name !== x && name !== y);
  const query = { x, y, at: cuts.map(([name, value]) => `${name}=${value}`) };
  let diagram = await ask(dataset, "voronoi", { query, signal });
  const { stretch, toScale } = proportions(diagram, dataset.scaling, aspect);
  if (toScale && dataset.n_rows <= MAX_ROWS_TO_REFIT) {
    const box = widened(diagram.box, aspect * stretch).join(",");
    diagram = await ask(dataset, "voronoi", { query: { ...query, box }, signal });
  }
  const positions = [x, y].map((axis) => dataset.columns.findIndex(({ name }) => name === axis));
  return {
    ...diagram,
    stretch,
    toScale,
    isSlice: dataset.n_features > 2,
    pointOf: (query) => positions.map((position) => query[position]),
    /** The whole query that a point of this scene stands for. */
    queryAt: (point) => diagram.through.with(positions[0], point[0]).with(positions[1], point[1]),
  };
}

/** `stretch` is how much longer a unit of y is drawn than a unit of x. */
function proportions({ box: [left, bottom, right, top], cells }, scaling, aspect) {
  const [xUnit, yUnit] = [0, 1].map((axis) =>
    unitOf(
      cells.map(({ site }) => site[axis]),
      scaling,
    ),
  );
  const ratio = (right - left) / (top - bottom);
  const elongation = (ratio * yUnit) / xUnit;
  const toScale = Math.max(elongation, 1 / elongation) <= MAX_ELONGATION;
  return { toScale, stretch: toScale ? xUnit / yUnit : ratio / aspect };
}

/** What scaling divides a column by, as far as the rows on screen tell. */
function unitOf(values, scaling) {
  if (scaling === "none") return 1;
  const fold = (step) => values.reduce((a, b) => step(a, b));
  if (scaling === "minmax") return fold(Math.max) - fold(Math.min) || 1;
  const mean = fold((a, b) => a + b) / values.length;
  return (
    Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length) || 1
  );
}

function widened([left, bottom, right, top], ratio) {
  const [width, height] = [right - left, top - bottom];
  const across = Math.max(0, height * ratio - width) / 2;
  const up = Math.max(0, width / ratio - height) / 2;
  return [left - across, bottom - up, right + across, top + up];
}
