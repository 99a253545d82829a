// Addresses: `#/` is the library, and `#/datasets/NAME/TAB` a dataset.

const TOAST_MILLISECONDS = 6000;
let toastTimer;

export function currentPlace() {
  const [, reference, tab] = location.hash.match(/^#\/datasets\/(\w[\w.:-]*)(?:\/(\w+))?$/) ?? [];
  return { reference, tab };
}

export const addressOf = (reference, tab = "classify") => `#/datasets/${reference}/${tab}`;

/** Open an address afresh, even the current one, and say what has just happened. */
export function go(address, news) {
  history[address === location.hash ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
  announce(news);
}

export function announce(news) {
  const toast = document.querySelector("#toast");
  toast.textContent = news;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), TOAST_MILLISECONDS);
}
