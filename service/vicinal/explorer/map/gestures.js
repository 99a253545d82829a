// What the pointer and the keys do on the map.

const DRAG_PIXELS = 5;
const [STEP_PIXELS, LEAP_PIXELS] = [8, 40];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": 2, "=": 2, "-": 0.5, 0: 0 };

export function listenTo(surface, map) {
  const pixelOf = (event) => [event.offsetX, event.offsetY];
  const on = (name, listener) =>
    surface.addEventListener(name, (event) => map.view && listener(event), { passive: false });
  let press = null;

  on("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = { pixel: pixelOf(event), view: map.view, isDrag: false };
    surface.setPointerCapture(event.pointerId);
  });
  on("pointermove", (event) => {
    if (press?.view.scene !== map.view.scene) return;
    const [dx, dy] = pixelOf(event).map((at, axis) => at - press.pixel[axis]);
    press.isDrag ||= map.view.zoom > 1 && Math.hypot(dx, dy) > DRAG_PIXELS;
    if (press.isDrag) map.move(press.view.panned(dx, dy));
  });
  on("pointerup", (event) => {
    if (press && !press.isDrag) map.pick(pixelOf(event));
    press = null;
  });
  on("pointercancel", () => (press = null));

  // A plain wheel scrolls the page. A pinch on a trackpad arrives with the control key.
  on("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const factor = Math.exp(
      (-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 30)) / 100,
    );
    map.move(map.view.zoomed(factor, map.view.pointAt(pixelOf(event))));
  });

  on("keydown", (event) => {
    const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
    if (ctrlKey || metaKey || altKey) return;
    if (key in ARROWS)
      map.nudge(ARROWS[key].map((sign) => sign * (shiftKey ? LEAP_PIXELS : STEP_PIXELS)));
    else if (key === "Enter" || key === " ") map.nudge([0, 0]);
    else if (key in ZOOMS) map.zoom(ZOOMS[key]);
    else return;
    event.preventDefault();
  });
}
