// The map with its controls and legend, or the reason why there is none.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { percent, whole } from "../kit/format.js";
import { keep, state } from "../kit/navigation.js";
import { empty, legend, segmented } from "../kit/widgets.js";
import { MapCanvas } from "./canvas.js";
import { planeControls } from "./plane-controls.js";
import { layoutJob, loadCells, loadLayout, rowAt, viewsOf } from "./scene.js";

const VIEWS = { layout: "All rows", cells: "Exact slice" };
const CELLS_CAPTION =
  "Each cell holds the points nearest to one row. The dark line is the decision boundary.";
const STILL_WORKS = " Every panel still works.";

/** Fires `scene` when a view is drawn or proves undrawable, and the map's `pick` and `view`. */
export class Stage extends EventTarget {
  scene = null;
  /** Why there is no map. Null while there is one, or may yet be. */
  obstacle = null;
  #frame = h("div.frame");
  #cover = h("div.cover");
  #flag = h("div.flag");
  #legend = legend();
  #caption = h("p.hint");
  #paint = {};
  #palette;
  #map;
  #isMapless;

  constructor({ dataset, palette, lifetime }) {
    super();
    this.#palette = palette;
    this.#map = new MapCanvas(palette, (name) => this.dispatchEvent(new Event(name)), lifetime);
    const [views, activity] = [viewsOf(dataset), new Activity(lifetime)];
    this.#isMapless = !views.length;
    if (this.#isMapless)
      this.obstacle = `This dataset has ${whole(dataset.n_rows)} rows, which is too many to draw. A condensed copy may fit.`;
    fill(this.#frame, this.#map.element, this.#flag, this.#cover, activity.element);
    this.element = h(
      "section.stage.card",
      !this.#isMapless && this.#follow(dataset, views, activity),
      this.#frame,
      h("footer", this.#legend, this.#caption),
    );
  }

  get cursor() {
    return this.#map.cursor;
  }

  /** The row that was last picked, as the scene has it. */
  get picked() {
    return rowAt(this.scene, this.cursor);
  }

  /** The part of the scene that is in the frame. */
  get box() {
    return this.#map.view.box;
  }

  /**
   * A paint may have the map's `ground` and `marks` and a `flag` on it, or else a `picture`; and a
   * `legend` and a `caption`. It may also be a function that gives those for the scene.
   */
  show(painter) {
    const { scene } = this;
    this.#paint = painter;
    const paint = typeof painter === "function" ? (scene ? painter(scene) : {}) : painter;
    const { picture, caption = scene?.isLayout ? layoutCaption(scene) : CELLS_CAPTION } = paint;
    const explanation = this.obstacle && empty("No map to show", this.obstacle, STILL_WORKS);
    fill(this.#cover, picture ?? explanation);
    fill(this.#flag, paint.flag);
    this.element.classList.toggle("bare", this.#isMapless && !picture);
    this.element.classList.toggle("covered", Boolean(picture));
    this.#map.element.inert = Boolean(picture) || !scene;
    this.#map.show(paint);
    fill(this.#legend, !picture && (paint.legend ?? this.#palette.legend()));
    fill(this.#caption, picture ? paint.caption : scene && [caption, ...caveats(scene)].join(" "));
  }

  /** Bring a point into the frame, and the frame into view. */
  reveal(point) {
    this.#map.reveal(point);
    this.#frame.scrollIntoView({ block: "nearest" });
  }

  #follow(dataset, views, activity) {
    const planeFields = h("div.plane-fields");
    let view = views.find((each) => each === state().get("view")) ?? views[0];
    let controls;

    const draw = async (task) => {
      // The frame has no size until it is on the page.
      await new Promise(requestAnimationFrame);
      const aspect = () => this.#frame.clientWidth / this.#frame.clientHeight;
      if (view === "layout") return this.#settle(await loadLayout(dataset, aspect(), task));
      const job = !controls && views.includes("layout") && (await layoutJob(dataset, task));
      controls ??= planeControls(dataset, job ? job.result.separating_columns : [], load);
      if (!planeFields.firstChild) fill(planeFields, controls.elements);
      const scene = await loadCells(dataset, controls.plane, aspect(), task);
      controls.follow(scene);
      this.#settle(scene);
    };
    // The old scene must not stay on screen under controls that name another.
    const onError = () => this.#settle(null, "The service could not draw this.");
    const load = () =>
      activity.run(view === "layout" ? "Laying the rows out" : "Drawing the cells", draw, {
        onError,
      });
    const choose = (chosen) => {
      keep({ view: (view = chosen) });
      fill(planeFields);
      load();
    };
    load();
    return h(
      "div.plane",
      views.length > 1 && segmented("View of the map", VIEWS, view, choose),
      planeFields,
    );
  }

  #settle(scene, obstacle = null) {
    [this.scene, this.obstacle] = [scene, obstacle];
    if (scene) this.#map.setScene(scene);
    this.dispatchEvent(new Event("scene"));
    this.show(this.#paint);
  }
}

function layoutCaption({ agreement }) {
  const fidelity =
    agreement === null ? "" : ` ${percent(agreement, 0)} lie next to a row of their own class.`;
  return `Every row lies among its nearest rows, and was placed without its label.${fidelity} The gaps between groups mean nothing.`;
}

function caveats({ isSlice, toScale, cells }) {
  const nMet = () => whole(cells.filter(({ polygon }) => polygon.length).length);
  return [
    isSlice &&
      `This slice meets the cells of ${nMet()} rows; the rest are faint, and a row may lie outside its cell.`,
    !toScale && "The axes are not to the same scale.",
  ].filter(Boolean);
}
