// The map with its controls and legend, or the reason why there is none.

import { Activity } from "../kit/activity.js";
import { fill, h } from "../kit/dom.js";
import { whole } from "../kit/format.js";
import { empty } from "../kit/widgets.js";
import { MapCanvas } from "./canvas.js";
import { planeControls } from "./plane-controls.js";
import { loadScene, numericColumns, obstacleTo } from "./scene.js";

const CELLS_CAPTION =
  "Each cell holds the points nearest to one row. The dark line is the decision boundary.";
const STILL_WORKS =
  " You can still classify typed queries, find errors, reduce, and review labels.";

/** Fires `scene` when a plane is drawn or proves undrawable, and the map's `pick` and `view`. */
export class Stage extends EventTarget {
  scene = null;
  /** Why there is no map. Null while there is one, or may yet be. */
  obstacle = null;
  #frame = h("div.frame");
  #cover = h("div.cover");
  #legend = h("div.legend");
  #caption = h("p.hint");
  #paint = {};
  #palette;
  #map;
  #isMapless;

  constructor(dataset, palette, lifetime) {
    super();
    this.#palette = palette;
    this.#map = new MapCanvas(palette, (name) => this.dispatchEvent(new Event(name)), lifetime);
    this.obstacle = obstacleTo(dataset);
    this.#isMapless = this.obstacle !== null;
    const activity = new Activity(lifetime);
    const controls = !this.#isMapless && this.#follow(dataset, activity);
    fill(this.#frame, this.#map.element, this.#cover, activity.element);
    this.element = h(
      "section.stage.card",
      controls,
      this.#frame,
      h("footer", this.#legend, this.#caption),
    );
  }

  get cursor() {
    return this.#map.cursor;
  }

  /** The part of the scene that is in the frame. */
  get box() {
    return this.#map.view.box;
  }

  /** A paint may have the map's `ground` and `marks`, or a `picture`; a `legend` and a `caption`. */
  show(paint) {
    this.#paint = paint;
    const { picture, legend, caption = CELLS_CAPTION } = paint;
    const explanation = this.obstacle && empty("No map to show", this.obstacle, STILL_WORKS);
    fill(this.#cover, picture ?? explanation);
    this.element.classList.toggle("bare", this.#isMapless && !picture);
    this.#map.element.inert = Boolean(picture) || !this.scene;
    this.#map.show(paint);
    fill(this.#legend, !picture && ((this.scene && legend) || this.#palette.legend()));
    fill(
      this.#caption,
      picture ? caption : this.scene && [caption, ...caveats(this.scene)].join(" "),
    );
  }

  reveal(index) {
    if (!this.scene) return;
    this.#map.reveal(this.scene.cells[index].site);
    this.#frame.scrollIntoView({ block: "nearest" });
  }

  #follow(dataset, activity) {
    const [x, y] = numericColumns(dataset).map(({ name }) => name);
    const plane = { x, y, at: new Map() };
    const draw = async (task) => {
      // The frame has no size until it is on the page.
      await new Promise(requestAnimationFrame);
      const aspect = this.#frame.clientWidth / this.#frame.clientHeight;
      const scene = await loadScene(dataset, plane, aspect, task);
      controls.follow(scene);
      this.#map.setScene(scene);
      this.#settle(scene, null);
    };
    // The old plane must not stay on screen under controls that name another.
    const onError = () => this.#settle(null, "The service could not draw this plane.");
    const load = () => activity.run("Drawing the cells", draw, { onError });
    const controls = planeControls(dataset, plane, load);
    load();
    return controls.element;
  }

  #settle(scene, obstacle) {
    [this.scene, this.obstacle] = [scene, obstacle];
    this.dispatchEvent(new Event("scene"));
    this.show(this.#paint);
  }
}

function caveats({ isSlice, toScale, cells }) {
  const nMet = () => whole(cells.filter(({ polygon }) => polygon.length).length);
  return [
    isSlice &&
      `This slice meets the cells of ${nMet()} rows; the rest are faint, and a row may lie outside its cell.`,
    !toScale && "The axes are not to the same scale.",
  ].filter(Boolean);
}
