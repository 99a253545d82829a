// What a person has said about a file's columns. It outlasts any change in how the file is split.

import { keep, state } from "../kit/navigation.js";
import { parsed, stringify } from "../service/json.js";

const ONE_COLUMN_EACH = ["label", "id"];

/** A choice is `{name, index, width, role, type}`, where `width` is how many columns there were. */
export class ColumnChoices {
  #choices = [parsed(state().get("columns")) ?? []].flat();
  #columns = [];

  /** Go by these columns of a preview from now on. */
  follow(columns) {
    this.#columns = columns;
  }

  at(index) {
    return this.#choices.find((choice) => this.#indexOf(choice) === index) ?? {};
  }

  set(index, values) {
    const { name } = this.#columns[index];
    const old = this.at(index);
    const isReplaced = (choice) =>
      choice === old || (ONE_COLUMN_EACH.includes(values.role) && choice.role === values.role);
    const made = { ...old, name, index, width: this.#columns.length, ...values };
    this.#choices = [...this.#choices.filter((choice) => !isReplaced(choice)), made];
    keep({ columns: stringify(this.#choices) });
  }

  /** The titles of the columns that were chosen for, and that the file now lacks. */
  get lost() {
    const lost = this.#choices.filter((choice) => this.#indexOf(choice) < 0);
    return lost.map(({ name, index }) => name ?? `column ${index}`);
  }

  forgetLost() {
    this.#choices = this.#choices.filter((choice) => this.#indexOf(choice) >= 0);
    keep({ columns: stringify(this.#choices) });
  }

  /** As an import's parameters. */
  get query() {
    const query = { label: [], id: [], ignore: [], metadata: [], type: [] };
    for (const choice of this.#choices.filter((each) => this.#indexOf(each) >= 0)) {
      const reference = this.#referenceTo(this.#indexOf(choice));
      if (choice.type) query.type.push(`${reference}:${choice.type}`);
      else query[choice.role]?.push(reference);
    }
    return query;
  }

  /** By its name, or else by its place if the file still has as many columns. */
  #indexOf({ name, index, width }) {
    if (name && this.#columns[index]?.name === name) return index;
    const named = name ? this.#columns.findIndex((column) => column.name === name) : -1;
    return named < 0 && width === this.#columns.length ? index : named;
  }

  /** The service takes a name before a position, so a position that is also a name will not do. */
  #referenceTo(index) {
    const isAName = this.#columns.some(({ name }) => name === String(index));
    return (isAName && this.#columns[index].name) || String(index);
  }
}
