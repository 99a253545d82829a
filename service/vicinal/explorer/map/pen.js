// Drawing shapes, given in a scene's units, on a canvas.

// One path of many thousand shapes is far slower to rasterize than many short ones.
const SHAPES_A_PATH = 200;

export class Pen {
  /** Clears the canvas, and gives it the view's size. */
  constructor(canvas, view) {
    canvas.width = Math.round(view.width * devicePixelRatio);
    canvas.height = Math.round(view.height * devicePixelRatio);
    this.view = view;
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.lineCap = this.context.lineJoin = "round";
  }

  /** Paint the shape that `trace` makes of each item. */
  draw(items, trace, { fill, stroke, width = 1, alpha = 1 }) {
    const { context } = this;
    context.save();
    Object.assign(context, {
      fillStyle: fill,
      strokeStyle: stroke,
      lineWidth: width,
      globalAlpha: alpha,
    });
    for (let start = 0; start < items.length; start += SHAPES_A_PATH) {
      context.beginPath();
      for (const item of items.slice(start, start + SHAPES_A_PATH)) trace(item);
      if (fill) context.fill();
      if (stroke) context.stroke();
    }
    context.restore();
  }

  line(points) {
    const { context, view } = this;
    points.forEach(([x, y], at) => context[at ? "lineTo" : "moveTo"](view.x(x), view.y(y)));
  }

  polygon(points) {
    if (points.length) this.line([...points, points[0]]);
  }

  /** A circle, unless there are corners. */
  marker(point, radius, corners) {
    const [{ context }, [x, y]] = [this, this.view.pixelOf(point)];
    if (!corners) {
      context.moveTo(x + radius, y);
      return context.arc(x, y, radius, 0, 2 * Math.PI);
    }
    [...corners, corners[0]].forEach(([dx, dy], at) =>
      context[at ? "lineTo" : "moveTo"](x + radius * dx, y + radius * dy),
    );
  }

  cross(point, reach) {
    const [x, y] = this.view.pixelOf(point);
    for (const slope of [reach, -reach]) {
      this.context.moveTo(x - reach, y - slope);
      this.context.lineTo(x + reach, y + slope);
    }
  }

  /** Text at a pixel, on a white halo. */
  text(words, [x, y], { colour, align = "center", weight = 500, size = 11 }) {
    Object.assign(this.context, {
      font: `${weight} ${size}px system-ui, sans-serif`,
      textAlign: align,
      textBaseline: "middle",
      fillStyle: colour,
      strokeStyle: "#ffffffd9",
      lineWidth: size / 3,
    });
    this.context.strokeText(words, x, y);
    this.context.fillText(words, x, y);
  }
}
