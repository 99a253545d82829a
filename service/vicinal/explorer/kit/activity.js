// Work that waits on the service, with its loading and error states.

import { fill, h } from "./dom.js";
import { button } from "./widgets.js";

const LISTED_FAULTS = 5;

/**
 * One piece of work at a time. Starting another aborts the first, and an aborted request throws
 * before its answer is seen, so a stale answer can never overwrite a newer one.
 */
export class Activity {
  element = h("div.activity", { "aria-live": "polite" });
  #lifetime;
  #current = new AbortController();

  constructor(lifetime) {
    this.#lifetime = lifetime;
  }

  /** `work` gets `{signal, onProgress}`, which requests and jobs take as their options. */
  async run(message, work, { onError, cancellable = false } = {}) {
    this.stop();
    const signal = AbortSignal.any([this.#lifetime, this.#current.signal]);
    const bar = h("progress", { "aria-label": message });
    const cancel = cancellable && button("Cancel", () => this.stop(), ".quiet");
    fill(this.element, h("div.loading", h("span", message), bar, cancel));
    try {
      await work({ signal, onProgress: (share) => share && (bar.value = share) });
      if (!signal.aborted) fill(this.element);
    } catch (error) {
      if (signal.aborted) return;
      const retry = () => this.run(message, work, { onError, cancellable });
      fill(this.element, failure(error, retry));
      onError?.(error);
      this.element.scrollIntoView({ block: "nearest" });
      if (error.status === undefined) reportError(error);
    }
  }

  stop() {
    this.#current.abort();
    this.#current = new AbortController();
    fill(this.element);
  }
}

function failure(error, retry) {
  const faults = (error.faults ?? []).filter((fault) => !error.message.includes(fault.detail));
  return h(
    "div.notice.failure",
    { role: "alert" },
    h("p", error.message),
    faults.slice(0, LISTED_FAULTS).map((fault) => h("p", describe(fault))),
    error.mayPass && button("Try again", retry),
  );
}

function describe({ line, column, parameter, detail }) {
  const place = [line && `Line ${line}`, column, parameter].filter(Boolean).join(", ");
  return place ? `${place}: ${detail}` : detail;
}
