// What can be done with a dataset as a whole. What the key may not do is not shown.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { count } from "../kit/format.js";
import { addressOf, go, reopen } from "../kit/navigation.js";
import * as ui from "../kit/widgets.js";
import { atVersion, call, exchange, items, pathOf } from "../service/api.js";
import { beginUpload } from "./upload.js";

const FORMATS = { csv: "CSV", parquet: "Parquet", npz: "npz" };
const ROLES = { reader: "may read", writer: "may read and change" };

export function managePage(context) {
  const { may, lifetime } = context;
  const part = (build) => build(context, new Activity(lifetime));
  const parts = [
    may.write && naming,
    may.write && loading,
    downloading,
    may.share && sharing,
    may.own && deleting,
  ];
  return h("div.parts", parts.filter(Boolean).map(part));
}

function naming({ dataset, may }, activity) {
  const name = ui.nameInput(dataset.name);
  const text = h("textarea", { rows: 3, maxlength: 10_000 }, dataset.description);
  const work = async ({ signal }) => {
    const renamed = name.value === dataset.name ? null : name.value;
    const json = { name: renamed, description: text.value };
    await call(pathOf(dataset), { method: "PATCH", json, signal });
    if (renamed) go(addressOf(renamed, "manage"), `It is now ${renamed}.`, { replace: true });
    else reopen("Saved.");
  };
  return ui.section(
    "About it",
    ui.form(
      ".stack",
      () => activity.write("Saving", work),
      may.share && [
        ui.field("Name", name),
        h("p.hint", "Keys and shares follow a new name. Apps must be told it."),
      ],
      ui.field("Description", text),
      h("div", h("button", "Save")),
    ),
    activity.element,
  );
}

function loading({ reference }) {
  const chooser = (mode, text) =>
    ui.fileChooser(".button", (file) => beginUpload(file, { mode, name: reference }), text);
  return ui.section(
    "New rows",
    h("p.hint", "You check the file first. Either makes a new version, which History can undo."),
    h("div.row", chooser("append", "Append a file"), chooser("replace", "Replace the rows")),
  );
}

function downloading({ dataset }, activity) {
  const download = (format) =>
    activity.run("Downloading", async ({ signal }) => {
      const { body } = await exchange(
        pathOf(dataset, "export"),
        atVersion(dataset, { query: { format }, signal }),
      );
      ui.save(body, `${dataset.name}-v${dataset.version}.${format}`);
    });
  const buttons = Object.entries(FORMATS).map(([format, text]) =>
    ui.button(text, () => download(format)),
  );
  return ui.section(
    "Download",
    h("p.hint", "Parquet and npz keep the scaling and what was tuned. CSV has only the values."),
    h("div.row", buttons),
    activity.element,
  );
}

function sharing({ dataset }, activity) {
  const list = h("div");
  const [account, role] = [ui.nameInput(""), ui.select(Object.entries(ROLES))];

  async function show(task) {
    const lines = (await items(pathOf(dataset, "grants"), task)).map((grant) => {
      const stop = ui.button("Stop", () => send(grant.account, { method: "DELETE" }), ".link");
      stop.ariaLabel = `Stop sharing with ${grant.account}`;
      return ui.tableRow([grant.account, ROLES[grant.role], stop]);
    });
    fill(
      list,
      lines.length
        ? ui.table(["Account", "Role", ""], lines)
        : h("p.hint", "It is shared with no one."),
    );
  }

  const send = (name, request) =>
    activity.run("Saving", async (task) => {
      await call(pathOf(dataset, "grants", name), { ...request, signal: task.signal });
      await show(task);
    });

  activity.run("Loading", show);
  const share = () => send(account.value, { method: "PUT", json: { role: role.value } });
  const fields = [ui.field("Account", account), ui.field("Role", role)];
  return ui.section(
    "Sharing",
    list,
    ui.form(".row.fields", share, fields, h("button", "Share")),
    activity.element,
  );
}

function deleting({ reference, dataset }, activity) {
  const work = async ({ signal }) => {
    await call(pathOf(dataset), { method: "DELETE", signal });
    go("#/", `Deleted ${reference}.`, { replace: true });
  };
  const consequence = `Its ${count(dataset.n_rows, "row")} and all its versions go, also for those who share it.`;
  const ask = () =>
    ui.confirmed(
      `Delete ${reference} for good?`,
      "Delete",
      () => activity.write("Deleting", work),
      h("p", consequence),
    );
  return ui.section(
    "Delete",
    h("p.hint", consequence),
    h("div", ui.button("Delete dataset", ask, ".danger")),
    activity.element,
  );
}
