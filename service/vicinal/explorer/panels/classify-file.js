// A file of queries in, and the same file with a column of labels out.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { count } from "../kit/format.js";
import { fileChooser, notices, save } from "../kit/widgets.js";
import { atVersion, exchange, pathOf } from "../service/api.js";

/** `rule` gives the vote as it is set at that moment. */
export function fileForm(dataset, rule, lifetime) {
  const [activity, report] = [new Activity(lifetime), h("div.stack")];

  function label(file) {
    const work = async (task) => {
      const options = atVersion(dataset, { ...task, file, query: { ...rule(), answer: "file" } });
      const { body, header } = await exchange(pathOf(dataset, "classify-file"), options);
      const { format, n_rows: nRows, warnings } = JSON.parse(header("Vicinal-Report"));
      const name = labelledName(file.name, format);
      save(body, name);
      fill(
        report,
        h("p", `Labelled ${count(nRows, "row")}, and saved them as ${name}.`),
        notices(warnings),
      );
    };
    fill(report);
    activity.run("Labelling the file", work, { cancellable: true });
  }

  const hint = h("p.hint", "A file with the same columns comes back with a label on each row.");
  const chooser = fileChooser(".button", label, "Label a file");
  return h("div.stack.apart", h("div.row.ends", hint, chooser), activity.element, report);
}

/** Text keeps its own ending, since it keeps its separator. */
function labelledName(name, format) {
  const [, stem, ending] = name.replace(/\.(gz|zip)$/i, "").match(/^(.*?)(?:\.(\w+))?$/s);
  return `${stem}-labelled.${/^(tsv|txt|tab|data?|json)$/i.test(ending) ? ending : format}`;
}
