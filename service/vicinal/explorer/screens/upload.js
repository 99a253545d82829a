// Checking how a file is read, by dry runs, and then storing it.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { METRICS, SCALINGS, count } from "../kit/format.js";
import { addressOf, go } from "../kit/navigation.js";
import { button, field, form, nameInput, select } from "../kit/widgets.js";
import { call } from "../service/api.js";
import { columnsOf, columnTable } from "./file-columns.js";
import { readingReport } from "./reading.js";

const AUTOMATIC = ["", "automatic"];
const same = (...values) => values.map((value) => [value, value]);

const MEASURE = [
  ["scaling", "Scaling", Object.entries(SCALINGS)],
  ["metric", "Metric", Object.entries(METRICS)],
];
const LAYOUT = [
  ["separator", "Separator", same("comma", "semicolon", "tab", "space", "|")],
  [
    "decimal",
    "Decimal mark",
    [
      [".", "point"],
      [",", "comma"],
    ],
  ],
  [
    "header",
    "First row",
    [
      ["true", "names the columns"],
      ["false", "is data"],
    ],
  ],
  [
    "date_order",
    "Dates",
    [
      ["dmy", "day first"],
      ["mdy", "month first"],
    ],
  ],
  ["skip_rows", "Lines above the table"],
  ["skip_footer", "Rows below the table"],
  ["sheet", "Sheet"],
  ["encoding", "Encoding"],
];
const UNLABELLED = ["skip_unlabeled", "Rows with no label", [["true", "leave them out"]]];

export function upload(file, taken, back, lifetime) {
  const activity = new Activity(lifetime);
  const name = nameInput(freeName(file.name, taken));
  const store = h("button.primary", "Store dataset");
  const [labelField, report, columnList] = [h("div"), h("div.stack"), h("div")];
  const options = { ignore: [] };

  const send = (dry_run, { signal }) =>
    call("imports", { file, query: { ...options, name: name.value, dry_run }, signal });

  function tryOut(changes) {
    Object.assign(options, changes);
    store.disabled = true;
    report.classList.add("stale");
    if (!name.reportValidity()) return activity.stop();
    activity.run("Reading the file", async (task) => show(await send(true, task)));
  }

  function show(dataset) {
    const columns = columnsOf(dataset);
    const focused = document.activeElement.id;
    fill(labelField, labelChoice(columns, options, tryOut));
    fill(columnList, columnTable(columns, options, tryOut));
    fill(report, readingReport(dataset)).classList.remove("stale");
    if (focused) document.getElementById(focused)?.focus();
    store.disabled = false;
  }

  function askForLabel() {
    fill(labelField, optionField(["label", "Label column (name or position)"], tryOut));
    fill(columnList);
  }

  /** Another layout has other columns, so what was said about the old ones is forgotten. */
  function relayout(changes) {
    askForLabel();
    tryOut({ ...changes, label: null, ignore: [] });
  }

  function submit() {
    const work = async (task) => {
      settings.inert = true;
      const stored = await send(false, task);
      go(addressOf(stored.name), `Stored ${count(stored.n_rows, "row")} as ${stored.name}.`);
    };
    activity.run("Storing", work, { onError: () => (settings.inert = false) });
  }

  name.addEventListener("input", () => store.disabled && name.validity.valid && tryOut());
  askForLabel();
  tryOut();
  const layoutFields = LAYOUT.map((option) => optionField(option, relayout));
  const settings = form(
    ".card.stack",
    submit,
    field("Dataset name", name),
    labelField,
    MEASURE.map((option) => optionField(option, tryOut)),
    h(
      "details",
      h("summary", "More reading options"),
      h("div.stack", optionField(UNLABELLED, tryOut), layoutFields),
    ),
    h("div.row", store, button("Cancel", back)),
  );
  const findings = h(
    "section.card.stack",
    h("h2", "How it was read"),
    activity.element,
    report,
    columnList,
  );
  return h(
    "div.stack",
    h("div", h("h1", file.name), h("p.lead", "Nothing is stored until you say so.")),
    h("div.upload", findings, settings),
  );
}

function optionField([option, title, choices], change) {
  const control = choices
    ? select([AUTOMATIC, ...choices], "")
    : h("input", { placeholder: "automatic" });
  control.addEventListener("change", () => change({ [option]: control.value || null }));
  return field(title, control);
}

function labelChoice(columns, options, change) {
  const choices = columns.map(({ reference, title }) => [reference, title]);
  const chosen = columns.find(({ role }) => role === "label").reference;
  const onchange = ({ target: { value: label } }) =>
    change({ label, ignore: options.ignore.filter((ignored) => ignored !== label) });
  return field("Label column", select(choices, chosen, { id: "label-column", onchange }));
}

function freeName(fileName, taken) {
  const stem = fileName.replace(/(\.\w+)?(\.gz)?$/, "").replace(/[^\w.-]+/g, "-");
  const base = stem.replace(/^[._-]+/, "").slice(0, 90) || "dataset";
  let name = base;
  for (let number = 2; taken.includes(name); number++) name = `${base}-${number}`;
  return name;
}
