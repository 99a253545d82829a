// Who is signed in. Session storage keeps the key for this tab only.

const KEY = "vicinal.key";
const ACCOUNT = "vicinal.account";

class Session extends EventTarget {
  get key() {
    return sessionStorage.getItem(KEY);
  }

  get account() {
    return sessionStorage.getItem(ACCOUNT);
  }

  begin(key, account) {
    sessionStorage.setItem(KEY, key);
    sessionStorage.setItem(ACCOUNT, account);
    this.dispatchEvent(new Event("change"));
  }

  end() {
    for (const item of [KEY, ACCOUNT]) sessionStorage.removeItem(item);
    this.dispatchEvent(new Event("change"));
  }
}

export const session = new Session();
