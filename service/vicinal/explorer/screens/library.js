// The caller's datasets, and the way in for a new one.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { METRICS, shape } from "../kit/format.js";
import { addressOf } from "../kit/navigation.js";
import { Palette } from "../kit/palette.js";
import { empty } from "../kit/widgets.js";
import { items, referenceOf } from "../service/api.js";
import { upload } from "./upload.js";

export function library(lifetime) {
  const activity = new Activity(lifetime);
  const list = h("div");
  let taken = [];
  const shelf = h("div.stack", h("h1", "Datasets"), dropZone(open), activity.element, list);
  const screen = h("div.page", shelf);

  function open(file) {
    const leaving = new AbortController();
    const back = () => {
      leaving.abort();
      fill(screen, shelf).querySelector("input").focus();
    };
    const signal = AbortSignal.any([lifetime, leaving.signal]);
    fill(screen, upload(file, taken, back, signal))
      .querySelector("input")
      .focus();
  }

  activity.run("Loading datasets", async ({ signal }) => {
    const datasets = await items("datasets", { query: { limit: 1000 }, signal });
    taken = datasets.map(referenceOf);
    const nothing = empty("No datasets yet", "Drop a file of labelled rows above to make one.");
    fill(list, datasets.length ? h("ul.datasets", datasets.map(card)) : nothing);
  });
  return screen;
}

function dropZone(open) {
  const take = ([file]) => {
    zone.classList.remove("armed");
    input.value = "";
    if (file) open(file);
  };
  const input = h("input.unseen", { type: "file", onchange: () => take(input.files) });
  const zone = h(
    "label.drop-zone",
    {
      ondragover: () => zone.classList.add("armed"),
      ondragleave: () => zone.classList.remove("armed"),
      ondrop: (event) => take(event.dataTransfer.files),
    },
    input,
    h("strong", "Drop a file here, or ", h("u", "choose one")),
    h("span.hint", "CSV, Excel, ods, Parquet, Feather, ARFF, JSON and more. You check it first."),
  );
  return zone;
}

function card(dataset) {
  const palette = new Palette(dataset.classes);
  const reference = referenceOf(dataset);
  const shares = palette.named.map(({ label, count }) =>
    h("i", { "--colour": palette.of(label).colour, "--count": count }),
  );
  return h(
    "li",
    h(
      "a.card",
      { href: addressOf(reference) },
      h("h2", reference),
      h("p", shape(dataset)),
      h("p.hint", `Version ${dataset.version} · ${METRICS[dataset.metric]}`),
      h("div.shares", shares),
    ),
  );
}
