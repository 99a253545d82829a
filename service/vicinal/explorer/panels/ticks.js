// The corrections that are ticked and not yet made. They outlast a reload and a new version.

import { firstJobRows } from "../service/jobs.js";
import { session } from "../service/session.js";

export class Ticks {
  #name;
  /** By id: `{id, label, suggested_label}`, of which the last is the label that it is to get. */
  #ticks;

  constructor({ reference, may }) {
    this.#name = `ticks on ${reference}`;
    const kept = (may.write && session.recall(this.#name)) || [];
    this.#ticks = new Map(kept.map((tick) => [tick.id, tick]));
  }

  get size() {
    return this.#ticks.size;
  }

  get corrections() {
    return [...this.#ticks.values()].map(({ id, suggested_label: label }) => ({ id, label }));
  }

  /** Undefined for a row that is not ticked. */
  labelOf({ id }) {
    return this.#ticks.get(id)?.suggested_label;
  }

  /** A null label takes the tick away. */
  set({ id, label }, corrected) {
    if (corrected === null) this.#ticks.delete(id);
    else this.#ticks.set(id, { id, label, suggested_label: corrected });
    session.remember(this.#name, [...this.#ticks.values()]);
  }

  clear() {
    session.remember(this.#name, null);
  }

  /**
   * The suspects, with the ticked rows first, whether or not this audit suspects them. A tick
   * lapses if its row has since been deleted or given another label.
   */
  async carriedOnto(suspects, job, task) {
    const known = new Map(suspects.map((row) => [row.id, row]));
    const ticked = [];
    for (const tick of [...this.#ticks.values()]) {
      const row =
        known.get(tick.id) ?? (await firstJobRows(job, { where: `id=${tick.id}` }, task))[0];
      if (row?.label === tick.label) ticked.push(row);
      else this.set(tick, null);
    }
    return [...ticked, ...suspects.filter(({ id }) => !this.#ticks.has(id))];
  }
}
