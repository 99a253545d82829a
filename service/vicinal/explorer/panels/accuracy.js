// How often the vote is right, for each k and class, and tuning it to be right more often.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { percent, whole } from "../kit/format.js";
import { figures, notices } from "../kit/widgets.js";
import { runJob } from "../service/jobs.js";
import { confusionMatrix } from "./confusion.js";
import { errorCurve } from "./error-curve.js";
import { tuning } from "./tuning.js";

const METHODS = {
  leave_one_out: "Each row was classified by all the others.",
  cross_validation: "Each part of the rows was classified by the rest.",
};

export function accuracyPanel(context) {
  const { dataset, palette, paint, lifetime } = context;
  const [activity, report] = [new Activity(lifetime), h("div.stack")];

  activity.run("Measuring the error", async (task) => {
    const { result, warnings } = await runJob(dataset, "evaluate", {}, task);
    const best = result.scores.find(({ k }) => k === result.best_k);
    fill(
      report,
      figures(
        [`Error at k = ${best.k}`, percent(best.error)],
        ["Balanced error", percent(best.balanced_error)],
        ["Always guessing", percent(best.baseline_error)],
      ),
      errorCurve(result.scores, best),
      h(
        "p.hint",
        METHODS[result.method],
        ` The band is the 95% interval, from ${whole(best.n_test)} rows.`,
      ),
      notices(warnings),
    );
    paint(confusionMatrix(result.confusion, best.k, palette));
  });
  return h("div.stack", tuning(context), h("h2", "Error by k"), activity.element, report);
}
