// One dataset: its heading, and the page under it that the address names.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { count, distanceOf, shape } from "../kit/format.js";
import { addressOf, keep, state } from "../kit/navigation.js";
import { button, notices } from "../kit/widgets.js";
import { loadDataset } from "../service/datasets.js";
import { session } from "../service/session.js";
import { historyPage } from "./history.js";
import { managePage } from "./manage.js";
import { rowsPage } from "./rows.js";
import { workbench } from "./workbench.js";

const PAGES = {
  classify: ["Explore", workbench],
  rows: ["Rows", rowsPage],
  history: ["History", historyPage],
  manage: ["Manage", managePage],
};

export function datasetScreen({ reference, tab }, lifetime) {
  const activity = new Activity(lifetime);
  const current = Object.hasOwn(PAGES, tab) ? tab : "classify";
  const version = current === "history" ? null : state().get("version");
  const links = Object.entries(PAGES).map(([name, [text]]) => {
    const href = addressOf(reference, name, { version: name === "history" ? null : version });
    return h("a", { href, "aria-current": name === current && "page" }, text);
  });
  const [facts, remarks] = [h("p.hint"), h("div.remarks")];
  const title = h("div.heading", h("a", { href: "#/" }, "Datasets"), h("h1", reference), facts);
  const top = h("div.top", title, h("nav.pages", { "aria-label": "This dataset" }, links));
  const screen = h(
    current === "classify" ? "div.dataset.filling" : "div.dataset",
    top,
    remarks,
    activity.element,
  );

  activity.run("Loading the dataset", async (task) => {
    const { dataset, palette } = await loadDataset(reference, version, task);
    const context = { reference, dataset, palette, may: session.rights(dataset), lifetime };
    fill(facts, summary(dataset));
    fill(remarks, remarksOn(context, tab));
    screen.append(PAGES[current][1](context, tab));
  });
  return screen;
}

function summary(dataset) {
  const { version, derived_from: source } = dataset;
  const origin = source && `from ${source.dataset} by ${source.kind}`;
  return [shape(dataset), distanceOf(dataset), `version ${version}`, origin]
    .filter(Boolean)
    .join(" · ");
}

function remarksOn({ reference, dataset, may }, tab) {
  const { description, warnings, isOld } = dataset;
  const latest = h("a", { href: addressOf(reference, tab) }, "Open the latest");
  return [
    description && h("p.description", { title: description }, description),
    isOld && h("p.notice", "This is an earlier version. ", latest),
    may.write && state().get("offer") === "tune" && tuningOffer(reference),
    warnings.length > 0 &&
      h("details", h("summary", count(warnings.length, "warning")), notices(warnings)),
  ];
}

function tuningOffer(reference) {
  const decline = () => {
    keep({ offer: null });
    fill(holder);
  };
  const holder = h(
    "div",
    h(
      "div.offer.row",
      h("span", "Tuning learns which columns matter and how to vote. It often lowers the error."),
      h(
        "a.button.primary",
        { href: addressOf(reference, "accuracy", { tune: "now" }) },
        "Tune now",
      ),
      button("Not now", decline, ".quiet"),
    ),
  );
  return holder;
}
