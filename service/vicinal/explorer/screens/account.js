// Who is signed in: what the account uses, its keys and, for an admin, all accounts.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { bytes, whole } from "../kit/format.js";
import { figures } from "../kit/widgets.js";
import { call } from "../service/api.js";
import { session } from "../service/session.js";
import { accountsSection } from "./accounts.js";
import { accessOf, keysSection } from "./keys.js";

export function account(lifetime) {
  const [activity, body] = [new Activity(lifetime), h("div.stack")];
  const may = session.rights();
  activity.run("Loading the account", async ({ signal }) => {
    const { admin, key, storage_bytes: storage, ...usage } = await call("usage", { signal });
    fill(
      body,
      h("p.lead", admin && "An admin. ", `The key ${key.prefix}… may ${accessOf(key)}.`),
      figures(
        ["Datasets", whole(usage.n_datasets)],
        [`Stored, of ${bytes(storage.limit)}`, bytes(storage.used)],
        ["Jobs under way", whole(usage.queued_jobs.used + usage.running_jobs.used)],
      ),
      may.isFull && keysSection(key.id, lifetime),
      may.admin && accountsSection(may.isFull, lifetime),
    );
  });
  return h("div.page.stack.account", h("h1", session.account), activity.element, body);
}
