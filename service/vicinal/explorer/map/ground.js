// The slow layer of the map: regions, cells, the boundary and the rows.

import { roundTo } from "../kit/format.js";
import { INK } from "../kit/palette.js";

// Past this many cells in the frame, their walls would only grey the picture.
const MAX_WALLED_CELLS = 6000;
const PIXELS_A_TICK = 90;
const PIXELS_A_DIGIT = 12;

/**
 * A ground may have `shades` (a colour for each row's cell) or `votes` (an image of the decisions
 * in a box) in place of the class regions, and `removed`, the indices of rows to cross out.
 */
export function drawGround(pen, palette, { shades, votes, removed }) {
  const { scene, box } = pen.view;
  const cells = scene.cells.filter(({ polygon }) => meets(polygon, box));
  const outline = ({ polygon }) => pen.polygon(polygon);
  const isRoomy = cells.length <= MAX_WALLED_CELLS;

  if (shades) {
    for (const [fill, group] of Map.groupBy(cells, ({ index }) => shades[index])) {
      pen.draw(group, outline, { fill, stroke: fill, width: 0.6 });
    }
  } else if (votes) {
    pen.context.drawImage(votes.image, ...pen.view.rectangle(votes.box));
  } else {
    for (const { label, rings } of scene.regions) {
      const region = () => rings.forEach((ring) => pen.polygon(ring));
      pen.draw([rings], region, { fill: palette.of(label).ground });
    }
  }
  const walls = shades
    ? { stroke: INK, alpha: 0.12 }
    : { stroke: "#fff", alpha: votes ? 0.5 : 0.75 };
  if (isRoomy) pen.draw(cells, outline, { ...walls, width: 0.8 });
  pen.draw(
    scene.boundary.filter(({ segment }) => meets(segment, box)),
    ({ segment }) => pen.line(segment),
    { stroke: INK, width: isRoomy && !votes ? 1.4 : 0.7, alpha: votes ? 0.35 : 0.85 },
  );
  drawRows(pen, palette, removed);
  drawTicks(pen);
}

function meets(points, [left, bottom, right, top]) {
  return (
    points.some(([x]) => x >= left) &&
    points.some(([x]) => x <= right) &&
    points.some(([, y]) => y >= bottom) &&
    points.some(([, y]) => y <= top)
  );
}

function drawRows(pen, palette, removed) {
  const { view } = pen;
  const rows = view.scene.cells.filter(({ site }) => view.shows(site));
  const radius = radiusFor(rows.length, view);
  const kindOf = ({ index, polygon }) => {
    if (removed) return removed.has(index) ? "crossed" : "solid";
    return view.scene.isSlice && !polygon.length ? "faint" : "solid";
  };
  const { crossed = [], faint = [], solid = [] } = Object.groupBy(rows, kindOf);
  // Whichever are fewer stand out: the rows that editing removes, or those that condensing keeps.
  const fewCrossed = crossed.length < solid.length;
  const reach = fewCrossed ? radiusFor(crossed.length, view) : 0.6 * radius;
  const solidRadius = radiusFor(solid.length, view);
  const byLook = (group) => Map.groupBy(group, ({ label }) => palette.of(label));

  for (const [{ colour }, group] of byLook(crossed)) {
    const style = { stroke: colour, width: reach / 2, alpha: fewCrossed ? 1 : 0.55 };
    pen.draw(group, ({ site }) => pen.cross(site, reach), style);
  }
  for (const [{ colour, corners }, group] of byLook(faint)) {
    pen.draw(group, ({ site }) => pen.marker(site, 0.7 * radius, corners), {
      fill: colour,
      alpha: 0.4,
    });
  }
  for (const [{ colour, corners }, group] of byLook(solid)) {
    const style = { fill: colour, stroke: solidRadius > 2 && "#fff" };
    pen.draw(group, ({ site }) => pen.marker(site, solidRadius, corners), style);
  }
}

function radiusFor(nMarkers, { width, height }) {
  const room = Math.sqrt((width * height) / nMarkers);
  return Math.min(Math.max(room / 9, 0.9), 4.5);
}

function drawTicks(pen) {
  const { view } = pen;
  const [left, bottom, right, top] = view.box;
  const style = { colour: "#465063" };
  const signed = (number) => String(number).replace("-", "−");
  for (const x of ticks(left, right, view.xScale)) {
    pen.text(signed(x), [view.x(x), view.y(bottom) - 10], style);
  }
  for (const y of ticks(bottom, top, view.yScale)) {
    pen.text(signed(y), [view.x(left) + 6, view.y(y)], { ...style, align: "left" });
  }
}

/** Round values, clear of the corners. */
function ticks(low, high, scale) {
  const nDigits = String(roundTo(high, 1 / scale)).length;
  const spacing = Math.max(PIXELS_A_TICK, PIXELS_A_DIGIT * nDigits);
  const [wanted, margin] = [spacing / scale, 28 / scale];
  const power = 10 ** Math.floor(Math.log10(wanted));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.7 * wanted);
  const [first, last] = [Math.ceil((low + margin) / step), Math.floor((high - margin) / step)];
  return Array.from({ length: last - first + 1 }, (_, at) =>
    roundTo((first + at) * step, power / 10),
  );
}
