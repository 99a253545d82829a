// Addresses: `#/`, `#/upload`, `#/account` and `#/datasets/NAME/TAB`, each with its state after `?`.

const TOAST_MILLISECONDS = 6000;
const PLACE = /^#\/(\w*)(?:\/(\w[\w.:-]*)(?:\/(\w+))?)?(?:\?|$)/;
let toastTimer;

export function currentPlace() {
  const [, screen, reference, tab] = location.hash.match(PLACE) ?? [];
  return { screen, reference: screen === "datasets" ? reference : undefined, tab };
}

/** Lists repeat their name, and what is null is left out. */
export function parameters(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value ?? []].flat().map((each) => [name, each]),
  );
  return new URLSearchParams(pairs);
}

export const state = () => new URLSearchParams(location.hash.replace(/^[^?]*/, ""));

const joined = (path, search) => (search.size ? `${path}?${search}` : path);

export const addressOf = (reference, tab = "classify", values = {}) =>
  joined(`#/datasets/${reference}/${tab}`, parameters(values));

/** The current address with some of its state changed, and perhaps with another path. */
export function changed(values, path = location.hash.split("?")[0]) {
  const kept = [...state()].filter(([name]) => !Object.hasOwn(values, name));
  return joined(path, new URLSearchParams([...kept, ...parameters(values)]));
}

/** Note the screen's state in its address, so that a reload or a link brings it back. */
export const keep = (values) => history.replaceState(null, "", changed(values));

/** Open an address afresh, even the current one, and say what has just happened. */
export function go(address, news = "", { replace = address === location.hash } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
  announce(news);
}

export const reopen = (news) => go(location.hash, news);

export function announce(news) {
  const toast = document.querySelector("#toast");
  toast.textContent = news;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), TOAST_MILLISECONDS);
}
