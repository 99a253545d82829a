// A dataset with all that its screens need, and its rows by id.

import { Palette } from "../kit/palette.js";
import { ask, call, pathOf } from "./api.js";
import { stringify } from "./json.js";
import { session } from "./session.js";

const MAX_REMEMBERED = 1000;

/** With a `version`, it is marked `isOld` unless that is the latest. */
export async function loadDataset(reference, version, { signal }) {
  let dataset = await call(`datasets/${reference}`, { signal });
  if (version && version !== String(dataset.version)) {
    const old = await call(`datasets/${reference}`, { query: { version }, signal });
    dataset = { ...old, isOld: old.version !== dataset.version };
  }
  const [order] = await Promise.all([classOrder(dataset, signal), addCategories(dataset, signal)]);
  return { dataset, palette: new Palette(dataset.classes, order) };
}

async function addCategories(dataset, signal) {
  if (!dataset.columns.some(({ type }) => type === "categorical")) return;
  const { columns } = await ask(dataset, "model", { signal });
  const known = new Map(columns.map(({ name, categories }) => [name, categories]));
  for (const column of dataset.columns) column.categories = known.get(column.name);
}

/** The oldest version's classes and then the newcomers, so that a class keeps its colour. */
async function classOrder(dataset, signal) {
  let oldest = dataset;
  if (dataset.version > 1) {
    const { items } = await call(pathOf(dataset, "versions"), { query: { limit: 1 }, signal });
    oldest = await call(pathOf(dataset), { query: { version: items[0].version }, signal });
  }
  const name = `classes of ${oldest.fingerprint}`;
  const seen = [...oldest.classes, ...(session.recall(name) ?? []), ...dataset.classes];
  const order = [...new Set(seen.map(({ label }) => label))];
  const newcomers = order.slice(oldest.classes.length).slice(0, MAX_REMEMBERED);
  session.remember(name, newcomers.length ? newcomers.map((label) => ({ label })) : null);
  return order;
}

/** A map from each id to its row. A row that the version lacks is not in it. */
export async function rowsWith(dataset, ids, { signal }) {
  const query = { where: stringify({ id: { in: ids } }) };
  const { items } = await ask(dataset, "rows", { query, signal });
  return new Map(items.map((row) => [row.id, row]));
}
