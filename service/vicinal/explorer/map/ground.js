// The slow layer of the map: regions, cells, the boundary and the rows.

import { roundTo } from "../kit/format.js";
import { INK } from "../kit/palette.js";

// Past this many cells in the frame, their walls would only grey the picture.
const MAX_WALLED_CELLS = 6000;
const PIXELS_A_TICK = 90;
const PIXELS_A_DIGIT = 12;
const [PATCH_PIXELS, PIXELS_A_LETTER, MAX_NAME_LENGTH] = [36, 6.5, 24];
const N_TURNS = 8;

/**
 * A ground may have `shades` (a colour for each row's cell) or `votes` (an image of the decisions
 * in a box) in place of the class regions, and the indices of rows that are `removed`, and so
 * crossed out, or of the only ones that are `notable`, and so not faint.
 */
export function drawGround(pen, palette, { shades, votes, removed, notable }) {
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
  drawRows(pen, palette, removed, notable);
  if (scene.isLayout) drawNames(pen);
  else drawTicks(pen);
}

function meets(points, [left, bottom, right, top]) {
  return (
    points.some(([x]) => x >= left) &&
    points.some(([x]) => x <= right) &&
    points.some(([, y]) => y >= bottom) &&
    points.some(([, y]) => y <= top)
  );
}

function drawRows(pen, palette, removed, notable) {
  const { view } = pen;
  const rows = view.scene.cells.filter(({ site }) => view.shows(site));
  const radius = radiusFor(rows.length, view);
  const kindOf = ({ index, polygon }) => {
    if (removed) return removed.has(index) ? "crossed" : "solid";
    if (notable) return notable.has(index) ? "solid" : "faint";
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
      alpha: notable ? 0.2 : 0.4,
    });
  }
  // Class by class, the last would hide the rest wherever they mix.
  for (const [{ colour, corners }, group] of inTurns(solid).flatMap((some) => [...byLook(some)])) {
    const style = { fill: colour, stroke: solidRadius > 2 && "#fff" };
    pen.draw(group, ({ site }) => pen.marker(site, solidRadius, corners), style);
  }
}

const inTurns = (rows) => [...Map.groupBy(rows, (_, at) => at % N_TURNS).values()];

/** Each class's name, where most of its rows in the frame lie, as far as the names have room. */
function drawNames(pen) {
  const { view } = pen;
  const rows = view.scene.cells.filter(({ site }) => view.shows(site));
  const patchOf = ({ site }) =>
    String(view.pixelOf(site).map((at) => Math.floor(at / PATCH_PIXELS)));
  const claims = new Map();
  for (const patch of Map.groupBy(rows, patchOf).values()) {
    for (const [label, own] of Map.groupBy(patch, (row) => row.label)) {
      const lead = 2 * own.length - patch.length;
      if (lead > (claims.get(label)?.lead ?? 1)) claims.set(label, { lead, own });
    }
  }
  const taken = [];
  for (const [label, { own }] of [...claims].sort(([, a], [, b]) => b.lead - a.lead)) {
    const name = String(label).slice(0, MAX_NAME_LENGTH);
    const [x, y] = [0, 1].map(
      (axis) => own.reduce((sum, { site }) => sum + view.pixelOf(site)[axis], 0) / own.length,
    );
    const reach = 4 + (PIXELS_A_LETTER * name.length) / 2;
    const isInside = x > reach && x < view.width - reach && y > 20;
    if (
      !isInside ||
      taken.some((it) => Math.abs(it.x - x) < it.reach + reach && Math.abs(it.y - y) < 22)
    )
      continue;
    taken.push({ x, y, reach });
    pen.text(name, [x, y - 10], { colour: INK, weight: 700, size: name.length < 3 ? 18 : 11 });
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
