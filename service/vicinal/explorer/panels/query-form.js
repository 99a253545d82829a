// Typing a query, starting from one of the dataset's own rows.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { valueFields } from "../kit/value-fields.js";
import { button, form } from "../kit/widgets.js";
import { ask } from "../service/api.js";

const N_EXAMPLES = 20;

export function queryForm(dataset, classify, lifetime) {
  const activity = new Activity(lifetime);
  const container = h("div", activity.element);

  activity.run("Loading an example", async ({ signal }) => {
    const { items: examples } = await ask(dataset, "rows", {
      query: { limit: N_EXAMPLES },
      signal,
    });
    const [fields, origin] = [h("div"), h("p.hint")];
    let [shown, values] = [-1, null];

    function showNext() {
      const example = examples[++shown % examples.length];
      values = new Map(
        dataset.columns.map((column, position) => [column, example.values[position]]),
      );
      fill(origin, `Filled in from row ${example.id}. Change any value.`);
      fill(fields, valueFields(dataset.columns, values.get.bind(values), values.set.bind(values)));
    }

    showNext();
    const actions = h("div.row", h("button.primary", "Classify"), button("Next row", showNext));
    fill(
      container,
      form(".stack", () => classify([...values.values()]), origin, fields, actions),
    );
  });
  return container;
}
