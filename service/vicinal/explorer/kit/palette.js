// How classes and errors look. The colours are those of the service's own pictures (plots/palette.py).

import { h } from "./dom.js";

export const COLOURS = [
  "#0072b2",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#332288",
  "#d55e00",
  "#56b4e9",
];
export const ERROR_SHADES = ["#fffdf0", "#fee9a8", "#fec45f", "#f58a2e", "#cc4c02", "#8c2d04"];
export const GREY = "#8a8f98";
export const INK = "#1c2330";

// A circle has no corners. Then come a square, a triangle, a diamond and a wedge.
const SHAPES = [
  null,
  [[-0.9, -0.9], [0.9, -0.9], [0.9, 0.9], [-0.9, 0.9]],
  [[0, -1.35], [1.2, 0.85], [-1.2, 0.85]],
  [[0, -1.3], [1.3, 0], [0, 1.3], [-1.3, 0]],
  [[0, 1.35], [1.2, -0.85], [-1.2, -0.85]],
];

function tint(colour, strength) {
  const channel = (at) => parseInt(colour.slice(at, at + 2), 16);
  return `rgb(${[1, 3, 5].map((at) => Math.round(255 - strength * (255 - channel(at))))})`;
}

/** Classes that share a colour differ in their marker and in the depth of their ground. */
const look = (colour, variant = 0) => ({
  colour,
  corners: SHAPES[variant],
  ground: tint(colour, 0.3 + 0.09 * variant),
});

const UNKNOWN = look(GREY);
const LOOKS = SHAPES.flatMap((_, variant) => COLOURS.map((colour) => look(colour, variant)));

/** The looks of a dataset's classes. If there are too many, the looks repeat. */
export class Palette {
  #looks;

  /** `order` has every label, and may have more. A label's place in it gives its look. */
  constructor(classes, order = classes.map(({ label }) => label)) {
    this.#looks = new Map(order.map((label, place) => [label, LOOKS[place % LOOKS.length]]));
    const largest = new Set(classes.toSorted((a, b) => b.count - a.count).slice(0, LOOKS.length));
    this.named = classes.filter((each) => largest.has(each));
    this.nUnnamed = classes.length - this.named.length;
  }

  of(label) {
    return this.#looks.get(label) ?? UNKNOWN;
  }

  /** A label beside its marker. */
  chip(label, text = String(label)) {
    const { colour, corners } = this.of(label);
    const outline = corners?.map((corner) => corner.map((part) => `${50 + 40 * part}%`).join(" "));
    const marker = h("i", { "--colour": colour, "--shape": outline && `polygon(${outline})` });
    return h("span.chip", { title: text }, marker, h("span", text));
  }

  legend() {
    const rest =
      this.nUnnamed > 0 && h("span.hint", `and ${this.nUnnamed} more, in the same looks`);
    return [this.named.map(({ label }) => this.chip(label)), rest];
  }
}

export const errorShade = (rate) =>
  ERROR_SHADES[Math.min(Math.floor(rate * ERROR_SHADES.length), ERROR_SHADES.length - 1)];
