// Which classes are taken for which.

import { h } from "../kit/dom.js";
import { whole } from "../kit/format.js";

const MAX_CLASSES = 12;
const MAX_TO_SHOW_WHOLE = 26;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** A paint for the stage. Of many classes, those that are most often taken for each other. */
export function confusionMatrix({ labels, counts, other }, k, palette) {
  const shown = labels.length > MAX_TO_SHOW_WHOLE ? mostConfused(counts) : [...labels.keys()];
  const totals = counts.map((line, at) => sum(line) + other[at]);
  const rests = shown.map((own) => totals[own] - sum(shown.map((given) => counts[own][given])));
  const hasRest = rests.some(Boolean);
  const nWrong = (own) =>
    shown.map((given) => (given === own ? 0 : counts[own][given] / totals[own]));
  const worst = Math.max(...shown.flatMap(nWrong).filter(Boolean), 0.01);

  const entry = (count, own, isRight) => {
    const share = count / (totals[own] || 1);
    const shade = isRight ? share : Math.sqrt(Math.min(share / worst, 1));
    return h(isRight ? "td.right" : "td", { "--share": shade }, count ? whole(count) : "·");
  };
  const lines = shown.map((own, at) =>
    h(
      "tr",
      h("th", { scope: "row" }, palette.chip(labels[own])),
      shown.map((given) => entry(counts[own][given], own, given === own)),
      hasRest && entry(rests[at], own, false),
    ),
  );
  const names = [...shown.map((at) => String(labels[at])), ...(hasRest ? ["any other"] : [])];
  const isTight = sum(names.map((name) => name.length)) > 48;
  const head = names.map((name) => h("th", { scope: "col" }, h("span", { title: name }, name)));
  const matrix = h(
    isTight ? "table.tight" : "table",
    h("caption", `Confusion matrix at k = ${k}`),
    h("thead", h("tr", h("td.hint", "is\u00a0↓ taken for\u00a0→"), head)),
    h("tbody", lines),
  );
  const part =
    shown.length < labels.length ? ` These ${shown.length} classes are confused most.` : "";
  return {
    picture: h("div.confusion", { tabindex: 0, "--size": names.length }, matrix),
    caption: `Each line counts the rows of one class by the label that they were given.${part}`,
  };
}

function mostConfused(counts) {
  const pairs = counts.flatMap((line, own) => line.map((count, given) => ({ count, own, given })));
  const mistakes = pairs
    .filter(({ own, given }) => own !== given)
    .sort((a, b) => b.count - a.count);
  return [...new Set(mistakes.flatMap(({ own, given }) => [own, given]))].slice(0, MAX_CLASSES);
}
