// How classes and errors look. The same as in the service's own pictures (plots/palette.py).

import { h } from "./dom.js";

export const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#332288", "#d55e00", "#56b4e9"];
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

const SMALLER_CLASSES = look(GREY);

/** The looks of a dataset's classes. If there are too many, the smallest share a grey one. */
export class Palette {
  #looks = new Map();

  constructor(classes) {
    const bySize = classes.toSorted((a, b) => b.count - a.count);
    const largest = new Set(bySize.slice(0, COLOURS.length * SHAPES.length));
    this.named = classes.filter((each) => largest.has(each));
    this.nUnnamed = classes.length - this.named.length;
    this.named.forEach(({ label }, number) => {
      const variant = Math.floor(number / COLOURS.length);
      this.#looks.set(label, look(COLOURS[number % COLOURS.length], variant));
    });
  }

  of(label) {
    return this.#looks.get(label) ?? SMALLER_CLASSES;
  }

  /** A label beside its marker. */
  chip(label, text = String(label)) {
    const { colour, corners } = this.of(label);
    const outline = corners?.map((corner) => corner.map((part) => `${50 + 40 * part}%`).join(" "));
    const marker = h("i", { "--colour": colour, "--shape": outline && `polygon(${outline})` });
    return h("span.chip", { title: text }, marker, h("span", text));
  }

  legend() {
    const rest = this.nUnnamed > 0 && this.chip(null, `${this.nUnnamed} smaller classes`);
    return [this.named.map(({ label }) => this.chip(label)), rest];
  }
}

export const errorShade = (rate) =>
  ERROR_SHADES[Math.min(Math.floor(rate * ERROR_SHADES.length), ERROR_SHADES.length - 1)];
