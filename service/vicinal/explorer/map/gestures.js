// What the pointer and the keys do on the map.

const DRAG_PIXELS = 5;
const [STEP_PIXELS, LEAP_PIXELS] = [8, 40];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": 2, "=": 2, "-": 0.5, 0: 0 };

export function listenTo(surface, map) {
  const pixelOf = (event) => [event.offsetX, event.offsetY];
  const on = (name, listener) =>
    surface.addEventListener(name, (event) => map.view && listener(event), { passive: false });
  const fingers = new Map();
  let [press, pinch] = [null, null];

  on("pointerdown", (event) => {
    if (event.button !== 0) return;
    fingers.set(event.pointerId, pixelOf(event));
    surface.setPointerCapture(event.pointerId);
    press = fingers.size === 1 ? { pixel: pixelOf(event), view: map.view, isDrag: false } : null;
    pinch = fingers.size === 2 ? { ...spanOf(fingers), view: map.view } : null;
  });
  on("pointermove", (event) => {
    if ((press ?? pinch)?.view.scene !== map.view.scene) return;
    fingers.set(event.pointerId, pixelOf(event));
    if (pinch) return map.move(pinched(pinch, spanOf(fingers)));
    const [dx, dy] = pixelOf(event).map((at, axis) => at - press.pixel[axis]);
    press.isDrag ||= map.view.zoom > 1 && Math.hypot(dx, dy) > DRAG_PIXELS;
    if (press.isDrag) map.move(press.view.panned(dx, dy));
  });
  for (const name of ["pointerup", "pointercancel"]) {
    on(name, (event) => {
      if (name === "pointerup" && press && !press.isDrag) map.pick(pixelOf(event));
      fingers.delete(event.pointerId);
      [press, pinch] = [null, null];
    });
  }
  // One finger may scroll the page, but two are the map's.
  on(
    "touchmove",
    (event) => event.touches.length > 1 && event.cancelable && event.preventDefault(),
  );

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

function spanOf(fingers) {
  const [[ax, ay], [bx, by]] = fingers.values();
  return { middle: [(ax + bx) / 2, (ay + by) / 2], length: Math.hypot(ax - bx, ay - by) || 1 };
}

function pinched({ view, middle, length }, now) {
  const zoomed = view.zoomed(now.length / length, view.pointAt(middle));
  return zoomed.panned(now.middle[0] - middle[0], now.middle[1] - middle[1]);
}
