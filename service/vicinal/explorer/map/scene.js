// A scene is the service's Voronoi answer for one plane, ready to be drawn.

import { METRICS, count, whole } from "../kit/format.js";
import { ask } from "../service/api.js";

const MAX_ROWS = 100_000;
// Filling the frame takes a second request, which is worth it only while that is quick.
const MAX_ROWS_TO_REFIT = 10_000;
const MAX_ELONGATION = 3;

export const numericColumns = (dataset) => dataset.columns.filter(({ type }) => type === "numeric");

/** Why a dataset has no map, or null if it has one. */
export function obstacleTo(dataset) {
  const nNumeric = numericColumns(dataset).length;
  if (dataset.metric !== "sqeuclidean") {
    return `Cells are polygons only under the Euclidean distance, and this dataset uses the ${METRICS[dataset.metric]} distance.`;
  }
  if (nNumeric < 2) {
    return `A map needs two numeric columns, and this dataset has ${count(nNumeric, "numeric column")}.`;
  }
  if (dataset.n_rows > MAX_ROWS) {
    return `The map holds up to ${whole(MAX_ROWS)} rows, and this dataset has ${whole(dataset.n_rows)}. A condensed copy may fit.`;
  }
  return null;
}

/** `plane` is `{x, y, at}`, where `at` maps other columns to values. `aspect` is the frame's. */
export async function loadScene(dataset, { x, y, at }, aspect, { signal }) {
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
    isSlice: dataset.columns.length > 2,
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
