// The decision regions for k > 1, found by classifying the centre of each tile of a grid.

import { h } from "../kit/dom.js";
import { ask } from "../service/api.js";

const [MIN_TILES, MAX_TILES] = [2500, 60_000];
const MAX_VALUES = 400_000;
const MAX_NEIGHBORS = 2_000_000;

/** `{image, box}`, or null if too few tiles are affordable to make a picture. */
export async function loadVotes(dataset, { scene, box }, rule, palette, { signal }) {
  const nTiles = Math.min(MAX_TILES, MAX_VALUES / dataset.n_features, MAX_NEIGHBORS / rule.k);
  if (nTiles < MIN_TILES) return null;
  const [left, bottom, right, top] = box;
  const aspect = (right - left) / ((top - bottom) * scene.stretch);
  const width = Math.round(Math.sqrt(nTiles * aspect));
  const height = Math.round(nTiles / width);
  const placeOf = (tile) => [tile % width, Math.floor(tile / width)];

  const queries = Array.from({ length: width * height }, (_, tile) => {
    const [across, down] = placeOf(tile);
    const x = left + ((across + 0.5) / width) * (right - left);
    return scene.queryAt([x, top - ((down + 0.5) / height) * (top - bottom)]);
  });
  const { labels } = await ask(dataset, "classify", { json: { queries, ...rule }, signal });

  const image = h("canvas", { width, height });
  const context = image.getContext("2d");
  labels.forEach((label, tile) => {
    if (label === null) return;
    context.fillStyle = palette.of(label).ground;
    context.fillRect(...placeOf(tile), 1, 1);
  });
  return { image, box };
}
