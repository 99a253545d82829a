// Checking how a file is read, by dry runs, and then storing it: as a new dataset, or into one.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { count } from "../kit/format.js";
import { addressOf, announce, go, keep, parameters, state } from "../kit/navigation.js";
import { button, empty, field, fileChooser, form, nameInput, section } from "../kit/widgets.js";
import { worded } from "../kit/wording.js";
import { FILE_CHANGED, call, items, once, referenceOf } from "../service/api.js";
import { session } from "../service/session.js";
import { ColumnChoices } from "./column-choices.js";
import { columnsOf, columnTable, labelChoice } from "./file-columns.js";
import { readingReport } from "./reading.js";
import { layoutQuery, optionFields, readingQuery } from "./upload-options.js";

const VERBS = { create: "Store dataset", append: "Append rows", replace: "Replace rows" };

// A file cannot be part of an address, so it is handed over here.
let handed = null;

/** With `{mode, name}`, into a dataset that exists. */
export function beginUpload(file, target = {}) {
  handed = file;
  go(`#/upload?${parameters({ ...target, file: file.name })}`);
}

export function upload(lifetime) {
  const mode = Object.hasOwn(VERBS, state().get("mode")) ? state().get("mode") : "create";
  const [reading, storing] = [new Activity(lifetime), new Activity(lifetime)];
  const [labelField, report, columnList] = [h("div"), h("div.stack"), h("div.columns")];
  const [title, name] = [h("h1"), nameInput(state().get("name") ?? "")];
  const choices = new ColumnChoices();
  const options = optionFields(mode !== "append", read);
  const store = h("button.primary", VERBS[mode]);
  let [file, preview, previewed, taken, isStoring] = [handed];
  handed = null;

  function take(chosen) {
    [file, previewed] = [chosen, null];
    keep({ file: file.name });
    read();
  }

  function choose(index, choice) {
    choices.set(index, choice);
    read();
  }

  function read() {
    fill(title, state().get("file"));
    store.disabled = true;
    storing.stop();
    if (!file) return fill(report, empty("Choose the file again", "Your options are kept."));
    report.classList.add("stale");
    reading.run("Reading the file", tryOut, { onError: refused });
  }

  async function tryOut(task) {
    const target = mode === "create" ? await freeName(task) : name.value;
    const layout = layoutQuery();
    if (previewed !== String(parameters(layout))) {
      [preview, previewed] = [];
      preview = await call("previews", { ...task, file, query: layout });
      previewed = String(parameters(layout));
      choices.follow(preview.columns);
    }
    if (choices.lost.length) return show(lostChoices(choices, read));
    const dataset = await call("imports", { ...task, file, query: asked(target, true) });
    show(readingReport(dataset), dataset);
    store.disabled = false;
  }

  /** The dry runs have a name of their own, so that typing one never sends the file. */
  async function freeName(task) {
    taken ??= (await items("datasets", task)).map(referenceOf);
    const free = nameFor(file.name, taken);
    name.value ||= free;
    return free;
  }

  const asked = (target, isDry) => ({
    ...readingQuery(),
    ...choices.query,
    name: target,
    mode,
    dry_run: isDry,
  });

  function show(findings, dataset, faults = []) {
    const columns = preview ? columnsOf(preview, choices, dataset, faults) : [];
    fill(labelField, preview && labelChoice(columns, choose));
    fill(columnList, preview && columnTable(columns, choose));
    fill(report, findings).classList.remove("stale");
  }

  function refused({ status, message, faults }) {
    show(null, null, faults);
    options.reveal(worded(message));
    if (status === FILE_CHANGED) chooser.querySelector("input").focus();
  }

  function lock(isLocked) {
    if (isLocked) cancel.focus();
    isStoring = controls.disabled = store.disabled = isLocked;
  }

  function submit() {
    const work = async (task) => {
      lock(true);
      const stored = await once("imports", { ...task, file, query: asked(name.value, false) });
      const offer = mode === "create" ? "tune" : null;
      const address = addressOf(referenceOf(stored), "classify", { offer });
      go(address, newsOf(stored, mode), { replace: true });
    };
    storing.write("Storing", work, { onError: () => lock(false) });
  }

  const cancel = button("Cancel", () => {
    if (!isStoring) return go(mode === "create" ? "#/" : addressOf(name.value, "manage"));
    storing.stop();
    lock(false);
    announce("Cancelled.");
  });
  name.addEventListener("input", () => keep({ name: name.value }));
  const chooser = fileChooser(".button", take, "Choose a file");
  const purposes = {
    append: `More rows for ${name.value}. `,
    replace: `New rows for ${name.value}. `,
  };
  const lead = h("p.lead", purposes[mode], "Nothing is stored until you say so.");
  const controls = h(
    "fieldset.stack",
    h("div.row.ends", h("div", title, lead), chooser),
    h(
      "div.upload",
      section("How it was read", reading.element, report, columnList),
      h(
        "div.card.stack",
        mode === "create" && field("Dataset name", name),
        labelField,
        options.elements,
      ),
    ),
  );
  read();
  const actions = h("div.actions.card", storing.element, h("div.row", store, cancel));
  return form(".page.stack", submit, controls, actions);
}

function lostChoices(choices, read) {
  const forget = () => {
    choices.forgetLost();
    read();
  };
  const words = `Read in this way, the file lacks what you made a choice for: ${choices.lost.join(", ")}.`;
  return h(
    "div.notice.failure",
    { role: "alert" },
    h("p", words),
    button("Drop those choices", forget),
  );
}

function newsOf({ name, version, reading }, mode) {
  const rows = count(reading.n_rows, "row");
  if (mode === "create") return `Stored ${rows} as ${name}.`;
  return `Version ${version} has ${mode === "append" ? `${rows} more` : `these ${rows}`}.`;
}

function nameFor(fileName, taken) {
  const allowed = session.rights().names?.find((name) => !taken.includes(name));
  const stem = fileName.replace(/(\.\w+)?(\.gz)?$/, "").replace(/[^\w.-]+/g, "-");
  const base = allowed ?? (stem.replace(/^[._-]+/, "").slice(0, 90) || "dataset");
  let name = base;
  for (let number = 2; taken.includes(name); number++) name = `${base}-${number}`;
  return name;
}
