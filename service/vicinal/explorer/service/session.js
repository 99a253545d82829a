// Who is signed in, and what this tab remembers for them. Session storage ends with the tab.

import { parse, stringify } from "./json.js";

const SIGNED_IN = "signed in";

class Session extends EventTarget {
  get key() {
    return this.recall(SIGNED_IN)?.secret;
  }

  get account() {
    return this.recall(SIGNED_IN)?.account;
  }

  /** What the key allows. With a dataset, also what its role there does. */
  rights({ role, isOld } = {}) {
    const { admin, read_only: readOnly, datasets } = this.recall(SIGNED_IN);
    const isFull = !readOnly && !datasets;
    return {
      isFull,
      admin: admin && !datasets,
      /** The only names under which it may create datasets, or null for any. */
      names: readOnly ? [] : (datasets?.filter((name) => !name.includes(":")) ?? null),
      write: !readOnly && role !== "reader" && !isOld,
      own: !readOnly && role === "owner",
      share: isFull && role === "owner",
    };
  }

  begin(secret, { account, admin, key }) {
    this.remember(SIGNED_IN, { ...key, secret, account, admin });
    this.dispatchEvent(new Event("change"));
  }

  end() {
    sessionStorage.clear();
    this.dispatchEvent(new Event("change"));
  }

  recall(name) {
    return parse(sessionStorage.getItem(`vicinal ${name}`) ?? "null");
  }

  remember(name, value) {
    if (value === null) sessionStorage.removeItem(`vicinal ${name}`);
    else sessionStorage.setItem(`vicinal ${name}`, stringify(value));
  }
}

export const session = new Session();
