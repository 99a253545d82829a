// For an admin: every account, with its storage, and the ways to limit or remove it.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { bytes, count, whole } from "../kit/format.js";
import * as ui from "../kit/widgets.js";
import { call, items } from "../service/api.js";
import { session } from "../service/session.js";
import { showSecret } from "./keys.js";

const GIGABYTE = 1e9;
const DELETE_THEM = ":delete";

export function accountsSection(mayChange, lifetime) {
  const [activity, list, secret] = [new Activity(lifetime), h("div"), h("div")];
  let accounts = [];

  async function show(task) {
    accounts = await items("accounts", task);
    fill(list, ui.table(["Account", "Datasets", "Stored", "Quota, GB", ""], accounts.map(line)));
  }

  const send = (path, request, whose) =>
    activity.write("Saving", async (task) => {
      const answer = await call(path, { ...request, signal: task.signal });
      if (whose) showSecret(secret, `The key of ${whose}`, answer.key);
      await show(task);
    });
  const update = (name, json) => send(`accounts/${name}`, { method: "PATCH", json });

  function quotaField({ name, quotas, storage_bytes: { limit } }) {
    const onchange = ({ target }) => {
      const size = target.value ? Math.round(target.value * GIGABYTE) : null;
      if (target.reportValidity()) update(name, { quotas: { storage_bytes: size } });
    };
    return h("input.short", {
      id: `quota-${name}`,
      "aria-label": `Quota of ${name}`,
      type: "number",
      min: 0,
      step: "any",
      value: quotas.storage_bytes === null ? "" : limit / GIGABYTE,
      placeholder: quotas.storage_bytes === null && Math.round(limit / GIGABYTE),
      disabled: !mayChange,
      onchange,
    });
  }

  function askToDelete({ name, n_datasets: nDatasets }) {
    const heirs = accounts
      .filter((each) => each.name !== name)
      .map((each) => [each.name, `go to ${each.name}`]);
    const fate = ui.select([...heirs, [DELETE_THEM, "are deleted"]], session.account);
    const proceed = () => {
      const query =
        fate.value === DELETE_THEM ? { delete_datasets: true } : { transfer_to: fate.value };
      send(`accounts/${name}`, { method: "DELETE", query });
    };
    const words = h("p", `Its keys and jobs go with it. It owns ${count(nDatasets, "dataset")}.`);
    ui.confirmed(
      `Delete ${name} for good?`,
      "Delete",
      proceed,
      words,
      nDatasets > 0 && ui.field("Its datasets", fate),
    );
  }

  function actions(account) {
    const { name, disabled } = account;
    const action = (id, verb, act) =>
      Object.assign(ui.button(verb, act, ".link"), {
        id: `${id}-${name}`,
        ariaLabel: `${verb}: ${name}`,
      });
    return h(
      "div.row.links",
      action("key", "New key", () => send("keys", { query: { account: name }, json: {} }, name)),
      action("state", disabled ? "Enable" : "Disable", () => update(name, { disabled: !disabled })),
      action("delete", "Delete", () => askToDelete(account)),
    );
  }

  const line = (account) =>
    ui.tableRow([
      h(
        "div.row",
        account.name,
        ["admin", "disabled"].map((mark) => account[mark] && h("span.badge", mark)),
      ),
      whole(account.n_datasets),
      bytes(account.storage_bytes.used),
      quotaField(account),
      mayChange && account.name !== session.account && actions(account),
    ]);

  const [name, admin] = [ui.nameInput(""), ui.checkbox()];
  const create = () =>
    send("accounts", { json: { name: name.value, admin: admin.checked } }, name.value);
  const fields = [ui.field("New account", name), ui.check("Admin", admin), h("button", "Create")];
  activity.run("Loading accounts", show);
  return ui.section(
    "Accounts",
    list,
    mayChange && ui.form(".row.fields", create, fields),
    activity.element,
    secret,
  );
}
