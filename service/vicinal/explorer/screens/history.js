// A dataset's versions, with who made each, their tags, and the way back.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { moment, whole } from "../kit/format.js";
import { addressOf, reopen } from "../kit/navigation.js";
import * as ui from "../kit/widgets.js";
import { call, change, items, pathOf } from "../service/api.js";

const VERSIONS_AT_ONCE = 50;
const COUNTS = ["appended", "deleted", "relabelled", "annotated"];
const OPERATIONS = { create: "created", replace: "rows replaced" };

export function historyPage({ reference, dataset, may, lifetime }) {
  const [loading, writing] = [new Activity(lifetime), new Activity(lifetime)];
  const page = h("section.card.stack", loading.element);

  const write = (message, send) => writing.write(message, async (task) => reopen(await send(task)));
  const remove = (news, ...route) =>
    write("Deleting", async ({ signal }) => {
      await call(pathOf(dataset, ...route), { method: "DELETE", signal });
      return news;
    });
  const restore = (version) =>
    write("Restoring", async (task) => {
      const made = await change(dataset, { restore: version }, task);
      return `Version ${made.version} equals version ${version}.`;
    });
  const setTag = (tag, version) =>
    write("Tagging", async ({ signal }) => {
      await call(pathOf(dataset, "tags", tag), { method: "PUT", json: { version }, signal });
      return `${tag} points at version ${version}.`;
    });

  function tagBadge(tag) {
    const untag = ui.button("×", () => remove(`The tag ${tag} is deleted.`, "tags", tag), ".link");
    return h(
      "span.badge",
      tag,
      may.write && Object.assign(untag, { ariaLabel: `Delete the tag ${tag}` }),
    );
  }

  function line(each) {
    const { version, tags } = each;
    const isLatest = version === dataset.version;
    const action = (verb, act) =>
      Object.assign(ui.button(verb, act, ".link"), { ariaLabel: `${verb} version ${version}` });
    const drop = () => remove(`Version ${version} is deleted.`, "versions", version);
    return ui.tableRow([
      h(
        "a",
        { href: addressOf(reference, "classify", { version: isLatest ? null : version }) },
        String(version),
      ),
      changeIn(each),
      each.author,
      moment(each.created_at),
      whole(each.n_rows),
      h("div.row", tags.map(tagBadge)),
      h(
        "div.row",
        may.write && !isLatest && action("Restore", () => restore(version)),
        may.own &&
          !isLatest &&
          !tags.length &&
          action("Delete", () =>
            ui.confirmed(`Delete version ${version} for good?`, "Delete", drop),
          ),
      ),
    ]);
  }

  loading.run("Loading the history", async (task) => {
    const versions = (await items(pathOf(dataset, "versions"), task)).reverse();
    const list = ui.table(["Version", "Change", "By", "When", "Rows", "Tags", ""], []);
    const more = ui.inParts(versions, VERSIONS_AT_ONCE, list.querySelector("tbody"), (some) =>
      some.map(line),
    );
    const undo =
      versions[1] && ui.button("Undo the last change", () => restore(versions[1].version));
    fill(
      page,
      may.write && h("div.row.ends", tagForm(versions, setTag), undo),
      writing.element,
      list,
      more,
    );
  });
  return page;
}

function changeIn(version) {
  const { operation, restored, derived_from: source } = version;
  if (restored) return `version ${restored} again`;
  if (operation === "derive") return `${source.kind} of ${source.dataset}`;
  if (operation !== "change") return OPERATIONS[operation];
  const parts = COUNTS.filter((what) => version[`n_${what}`]).map(
    (what) => `${whole(version[`n_${what}`])} ${what}`,
  );
  return [...parts, ...(version.model_changed ? ["another model"] : [])].join(", ");
}

function tagForm(versions, setTag) {
  const name = h("input", {
    required: true,
    pattern: "[A-Za-z][A-Za-z0-9._\\-]{0,99}",
    title: "A letter, and then letters, digits, dots, dashes and underscores",
    placeholder: "such as live",
  });
  const target = ui.select(versions.map(({ version }) => [version, String(version)]));
  const fields = [ui.field("Tag", name), ui.field("On version", target)];
  return ui.form(
    ".row.fields",
    () => setTag(name.value, Number(target.value)),
    fields,
    h("button", "Set tag"),
  );
}
