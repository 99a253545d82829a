// Work that waits on the service, with its loading and error states.

import { fill, h } from "./dom.js";
import { button } from "./widgets.js";
import { worded } from "./wording.js";

const LISTED_FAULTS = 5;

/**
 * One piece of work at a time. Starting another aborts the first, and an aborted request throws
 * before its answer is seen, so a stale answer can never overwrite a newer one.
 */
export class Activity {
  element = h("div.activity", { "aria-live": "polite" });
  #lifetime;
  #current = new AbortController();
  #isBusy = false;

  constructor(lifetime) {
    this.#lifetime = lifetime;
  }

  /** `work` gets `{signal, onProgress}`, which requests and jobs take as their options. */
  async run(message, work, options = {}) {
    this.stop();
    const signal = AbortSignal.any([this.#lifetime, this.#current.signal]);
    const [words, bar] = [h("span", message), h("progress", { "aria-label": message })];
    const onProgress = (share, note) => {
      if (share) bar.value = share;
      if (note) words.textContent = `${message}: ${note}`;
    };
    const cancel = options.cancellable && button("Cancel", () => this.stop(), ".quiet");
    fill(this.element, h("div.loading", words, bar, cancel));
    this.#isBusy = true;
    try {
      await work({ signal, onProgress });
      if (!signal.aborted) this.#end();
    } catch (error) {
      if (signal.aborted) return;
      this.#end(failure(error, () => this.run(message, work, options)));
      options.onError?.(error);
      this.element.scrollIntoView({ block: "nearest" });
      if (error.status === undefined) reportError(error);
    }
  }

  /** For a write, which a second click must neither repeat nor cut off. */
  write(message, work, options) {
    if (!this.#isBusy) this.run(message, work, options);
  }

  stop() {
    this.#current.abort();
    this.#current = new AbortController();
    this.#end();
  }

  #end(outcome) {
    this.#isBusy = false;
    fill(this.element, outcome);
  }
}

function failure(error, retry) {
  const faults = (error.faults ?? []).filter((fault) => !error.message.includes(fault.detail));
  return h(
    "div.notice.failure",
    { role: "alert" },
    h("p", worded(error.message)),
    faults.slice(0, LISTED_FAULTS).map((fault) => h("p", describe(fault))),
    error.mayPass && button("Try again", retry),
  );
}

function describe({ line, column, detail }) {
  const place = [line && `Line ${line}`, column].filter(Boolean).join(", ");
  return place ? `${place}: ${worded(detail)}` : worded(detail);
}
