// An account's keys: making and revoking them.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { moment } from "../kit/format.js";
import * as ui from "../kit/widgets.js";
import { call, items } from "../service/api.js";

const LIFETIMES = { "": "never", 1: "in a day", 30: "in 30 days", 365: "in a year" };
const DAY_MILLISECONDS = 86_400_000;

export const accessOf = ({ read_only: readOnly, datasets }) =>
  `${readOnly ? "read" : "read and change"} ${datasets?.join(", ") ?? "all datasets"}`;

/** A secret is shown this once, selected and ready to be copied. */
export function showSecret(holder, title, secret) {
  const input = h("input", { readonly: true, value: secret });
  fill(
    holder,
    h("div.notice", ui.field(`${title}. Copy it now, since it is not shown again.`, input)),
  );
  input.focus();
  input.select();
}

export function keysSection(ownId, lifetime) {
  const [activity, list, secret] = [new Activity(lifetime), h("div"), h("div")];

  async function show(task) {
    const keys = (await items("keys", task)).filter((key) => !key.revoked_at);
    keys.sort((a, b) => a.created_at.localeCompare(b.created_at));
    fill(list, ui.table(["Key", "For", "May", "Expires", ""], keys.map(line)));
  }

  function line(key) {
    const work = async (task) => {
      await call(`keys/${key.id}`, { method: "DELETE", signal: task.signal });
      await show(task);
    };
    const ask = () =>
      ui.confirmed(`Revoke ${key.prefix}… for good?`, "Revoke", () =>
        activity.write("Revoking", work),
      );
    const revoke = Object.assign(ui.button("Revoke", ask, ".link"), {
      ariaLabel: `Revoke ${key.name ?? key.prefix}`,
    });
    return ui.tableRow([
      h("code", `${key.prefix}…`),
      key.name,
      accessOf(key),
      key.expires_at ? moment(key.expires_at) : "never",
      key.id === ownId ? h("span.hint", "in use here") : revoke,
    ]);
  }

  const create = (json) =>
    activity.write("Making the key", async (task) => {
      showSecret(secret, "The new key", (await call("keys", { json, signal: task.signal })).key);
      await show(task);
    });

  activity.run("Loading keys", show);
  return ui.section("Keys", list, keyForm(create), activity.element, secret);
}

function keyForm(create) {
  const [name, readOnly] = [h("input", { maxlength: 200 }), ui.checkbox()];
  const datasets = h("input", { placeholder: "all" });
  const days = ui.select(Object.entries(LIFETIMES), "");
  const submit = () =>
    create({
      name: name.value || null,
      read_only: readOnly.checked,
      datasets: datasets.value.match(/[^\s,]+/g),
      expires_at: days.value ? new Date(Date.now() + days.value * DAY_MILLISECONDS) : null,
    });
  return ui.form(
    ".row.fields",
    submit,
    ui.field("What it is for", name),
    ui.field("Only these datasets", datasets),
    ui.field("Expires", days),
    ui.check("Read-only", readOnly),
    h("button", "Make a key"),
  );
}
