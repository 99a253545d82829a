// The error for each k, with its interval, against that of always guessing the commonest class.

import { h } from "../kit/dom.js";
import { percent } from "../kit/format.js";

const [WIDTH, HEIGHT] = [400, 190];
const [LEFT, RIGHT, TOP, BOTTOM] = [42, 390, 16, 156];
// A baseline so many times the worst error would flatten the curve, and is named above it.
const MAX_HEADROOM = 4;

export function errorCurve(unsorted, best) {
  const scores = unsorted.toSorted((a, b) => a.k - b.k);
  const baseline = best.baseline_error;
  const worst = Math.max(...scores.map(({ interval }) => interval[1]));
  const hasBaseline = baseline <= MAX_HEADROOM * worst;
  const step = stepFor(Math.max(worst, hasBaseline ? baseline : 0));
  const x = (at) => LEFT + ((at + 0.5) / scores.length) * (RIGHT - LEFT);
  const y = (error) => BOTTOM - (error / (4 * step)) * (BOTTOM - TOP);
  const through = (errorOf) => scores.map((score, at) => `${x(at)},${y(errorOf(score))}`);
  const level = (classes, height) =>
    h(`line${classes}`, { x1: LEFT, x2: RIGHT, y1: height, y2: height });

  const grid = [0, 1, 2, 3, 4].map((line) => [
    level(".grid", y(line * step)),
    h(
      "text.end",
      { x: LEFT - 6, y: y(line * step) + 4 },
      `${Number((100 * line * step).toPrecision(3))}%`,
    ),
  ]);
  const band = [
    ...through(({ interval }) => interval[0]),
    ...through(({ interval }) => interval[1]).reverse(),
  ];
  const points = scores.map((score, at) => [
    h(score === best ? "circle.best" : "circle", {
      cx: x(at),
      cy: y(score.error),
      r: score === best ? 5 : 3,
    }),
    h("text", { x: x(at), y: BOTTOM + 15 }, String(score.k)),
  ]);
  const guessing = `always guessing: ${percent(baseline)}${hasBaseline ? "" : " ↑"}`;
  const summary = scores.map(({ k, error }) => `k = ${k}: ${percent(error)}`).join(", ");
  return h(
    "svg.curve",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Error by k. ${summary}` },
    grid,
    h("path.band", { d: `M${band.join("L")}z` }),
    h("path", { d: `M${through(({ error }) => error).join("L")}` }),
    points,
    hasBaseline && level(".baseline", y(baseline)),
    h("text.end", { x: RIGHT, y: (hasBaseline ? y(baseline) : TOP) - 5 }, guessing),
    h("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 3 }, "neighbors, k"),
  );
}

/** A round step, of which four reach the top. */
function stepFor(top) {
  const power = 10 ** Math.floor(Math.log10(top / 4 || 0.01));
  return power * [1, 1.5, 2, 2.5, 4, 5, 7.5, 10].find((factor) => 4 * factor * power >= top);
}
