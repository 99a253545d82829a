// The caller's datasets, and the way in for a new one.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { distanceOf, shape } from "../kit/format.js";
import { addressOf } from "../kit/navigation.js";
import { empty, fileChooser } from "../kit/widgets.js";
import { items, referenceOf } from "../service/api.js";
import { session } from "../service/session.js";
import { beginUpload } from "./upload.js";

const MAX_SHARES = 30;

export function library(lifetime) {
  const activity = new Activity(lifetime);
  const { names } = session.rights();
  const [way, list] = [h("div", !names && dropZone()), h("div")];

  activity.run("Loading datasets", async (task) => {
    const datasets = await items("datasets", task);
    const taken = datasets.map(referenceOf);
    if (names?.some((name) => !taken.includes(name))) fill(way, dropZone());
    const advice = way.firstChild && "Drop a file of labelled rows above to make one.";
    fill(
      list,
      datasets.length ? h("ul.datasets", datasets.map(card)) : empty("No datasets yet", advice),
    );
  });
  return h("div.page.stack", h("h1", "Datasets"), way, activity.element, list);
}

const dropZone = () =>
  fileChooser(
    ".drop-zone",
    beginUpload,
    h("strong", "Drop a file here, or ", h("u", "choose one")),
    h("span.hint", "CSV, Excel, ods, Parquet, Feather, ARFF, JSON and more. You check it first."),
  );

function card(dataset) {
  const reference = referenceOf(dataset);
  const sizes = dataset.classes.map(({ count }) => count).sort((a, b) => b - a);
  const shares = sizes.slice(0, MAX_SHARES).map((count) => h("i", { "--count": count }));
  const role = dataset.role !== "owner" && ` · you are a ${dataset.role}`;
  return h(
    "li",
    h(
      "a.card",
      { href: addressOf(reference) },
      h("h2", reference),
      dataset.description && h("p.description", dataset.description),
      h("p", shape(dataset)),
      h("p.hint", `Version ${dataset.version} · ${distanceOf(dataset)}`, role),
      h("div.shares", { title: "The sizes of the classes" }, shares),
    ),
  );
}
