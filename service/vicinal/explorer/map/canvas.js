// The map: two canvases, so that moving the cursor never redraws the cells.

import { h } from "../kit/dom.js";
import { listenTo } from "./gestures.js";
import { drawGround } from "./ground.js";
import { drawMarks } from "./marks.js";
import { Pen } from "./pen.js";
import { View } from "./view.js";

const SETTLE_MILLISECONDS = 120;
const PLAIN = {};
const INSTRUCTIONS = "Map. Arrow keys pick a point or a row. Plus and minus zoom.";

export class MapCanvas {
  view = null;
  /** The point that was last picked. */
  cursor = null;
  #groundCanvas = h("canvas.ground");
  #marksCanvas = h("canvas", { tabindex: 0, role: "application", "aria-label": INSTRUCTIONS });
  #ground = PLAIN;
  #marks = {};
  #drawnView;
  #settling;
  #palette;
  #notify;

  /** `notify` is told "pick" when the cursor moves, and "view" when the view has settled. */
  constructor(palette, notify, lifetime) {
    [this.#palette, this.#notify] = [palette, notify];
    const zoomButton = (text, name, factor) =>
      h("button", { "aria-label": name, title: name, onclick: () => this.zoom(factor) }, text);
    const zoom = [zoomButton("+", "Zoom in", 2), zoomButton("−", "Zoom out", 0.5)];
    this.element = h("div.map", this.#groundCanvas, this.#marksCanvas, h("div.zoom", zoom));
    listenTo(this.#marksCanvas, this);
    const observer = new ResizeObserver(() => this.#resize());
    observer.observe(this.element);
    lifetime.addEventListener("abort", () => observer.disconnect());
  }

  /** Another slice along the same axes keeps the zoom and the cursor. */
  setScene(scene) {
    const { axes } = this.view?.scene ?? {};
    const kept = axes && axes.x === scene.axes?.x && axes.y === scene.axes?.y ? this.view : null;
    if (!kept) this.cursor = null;
    this.view = new View(scene, ...this.#size(), kept?.zoom, kept?.centre);
    // The stage paints it next. What was painted for the old scene may not suit this one.
    [this.#ground, this.#marks] = [{}, {}];
  }

  show({ ground = PLAIN, marks = {} }) {
    const isNewGround = ground !== this.#ground;
    [this.#ground, this.#marks] = [ground, marks];
    if (!this.view) return;
    if (isNewGround) this.#drawGround();
    this.#drawMarks();
  }

  /** Until the view settles, the ground that is already drawn is only shifted and stretched. */
  move(view) {
    this.view = view;
    const drawn = this.#drawnView;
    const [x, y] = view.pixelOf(drawn.pointAt([0, 0]));
    const scale = view.xScale / drawn.xScale;
    this.#groundCanvas.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
    this.#drawMarks();
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#drawGround();
      this.#notify("view");
    }, SETTLE_MILLISECONDS);
  }

  zoom(factor) {
    if (this.view) this.move(this.view.zoomed(factor, this.#visibleCursor()));
  }

  reveal(point) {
    if (!this.view.shows(point)) this.move(this.view.centredOn(point));
  }

  pick(pixel) {
    this.cursor = this.view.pick(pixel);
    this.reveal(this.cursor);
    this.#notify("pick");
  }

  nudge([dx, dy]) {
    const [x, y] = this.view.pixelOf(this.#visibleCursor());
    this.pick([x + dx, y + dy]);
  }

  #visibleCursor() {
    return this.cursor && this.view.shows(this.cursor) ? this.cursor : this.view.centre;
  }

  #size() {
    return [this.element.clientWidth || 1, this.element.clientHeight || 1];
  }

  #resize() {
    const [{ view }, [width, height]] = [this, this.#size()];
    if (!view || (view.width === width && view.height === height)) return;
    this.move(new View(view.scene, width, height, view.zoom, view.centre));
  }

  #drawGround() {
    this.#drawnView = this.view;
    const { width, height, zoom } = this.view;
    Object.assign(this.#groundCanvas.style, {
      transform: "",
      width: `${width}px`,
      height: `${height}px`,
    });
    this.element.classList.toggle("zoomed", zoom > 1);
    this.element.classList.toggle("layout", Boolean(this.view.scene.isLayout));
    drawGround(new Pen(this.#groundCanvas, this.view), this.#palette, this.#ground);
  }

  #drawMarks() {
    drawMarks(new Pen(this.#marksCanvas, this.view), this.#palette, this.#marks);
  }
}
