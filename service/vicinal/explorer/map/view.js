// Which part of a scene is in the frame: between the columns' own units and CSS pixels.

import { roundTo } from "../kit/format.js";

const MAX_ZOOM = 512;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Immutable: moving gives a new view. */
export class View {
  constructor(scene, width, height, zoom = 1, centre = scene.box.slice(0, 2)) {
    const [left, bottom, right, top] = scene.box;
    const fit = Math.min(width / (right - left), height / ((top - bottom) * scene.stretch));
    Object.assign(this, { scene, width, height, zoom });
    this.xScale = fit * zoom;
    this.yScale = fit * zoom * scene.stretch;
    this.centre = [
      within(centre[0], left, right, width / 2 / this.xScale),
      within(centre[1], bottom, top, height / 2 / this.yScale),
    ];
  }

  x(value) {
    return this.width / 2 + (value - this.centre[0]) * this.xScale;
  }

  y(value) {
    return this.height / 2 - (value - this.centre[1]) * this.yScale;
  }

  pixelOf([x, y]) {
    return [this.x(x), this.y(y)];
  }

  pointAt([x, y]) {
    return [
      this.centre[0] + (x - this.width / 2) / this.xScale,
      this.centre[1] - (y - this.height / 2) / this.yScale,
    ];
  }

  /** The point of the scene nearest to a pixel, with no more digits than a pixel can tell. */
  pick(pixel) {
    const [[x, y], [left, bottom, right, top]] = [this.pointAt(pixel), this.scene.box];
    return [
      roundTo(clamp(x, left, right), 1 / this.xScale),
      roundTo(clamp(y, bottom, top), 1 / this.yScale),
    ];
  }

  /** The part of the scene that is in the frame, as a box. */
  get box() {
    const [left, bottom, right, top] = this.scene.box;
    const [low, high] = [this.pointAt([0, this.height]), this.pointAt([this.width, 0])];
    return [
      Math.max(left, low[0]),
      Math.max(bottom, low[1]),
      Math.min(right, high[0]),
      Math.min(top, high[1]),
    ];
  }

  /** A box as a canvas rectangle. */
  rectangle([left, bottom, right, top]) {
    return [this.x(left), this.y(top), (right - left) * this.xScale, (top - bottom) * this.yScale];
  }

  shows(point) {
    const [x, y] = this.pixelOf(point);
    return x >= 0 && x <= this.width && y >= 0 && y <= this.height;
  }

  centredOn(point, zoom = this.zoom) {
    return new View(this.scene, this.width, this.height, clamp(zoom, 1, MAX_ZOOM), point);
  }

  panned(dx, dy) {
    return this.centredOn(this.pointAt([this.width / 2 - dx, this.height / 2 - dy]));
  }

  /** The anchor stays where it is on screen. */
  zoomed(factor, anchor = this.centre) {
    const zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const centre = anchor.map((at, axis) => at + ((this.centre[axis] - at) * this.zoom) / zoom);
    return this.centredOn(centre, zoom);
  }
}

function within(centre, low, high, reach) {
  return 2 * reach >= high - low ? (low + high) / 2 : clamp(centre, low + reach, high - reach);
}
