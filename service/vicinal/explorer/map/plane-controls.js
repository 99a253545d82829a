// Choosing the plane: its two axes, and where it cuts the other columns. It is kept in the address.

import { fill, h } from "../kit/dom.js";
import { keep, state } from "../kit/navigation.js";
import { valueFields } from "../kit/value-fields.js";
import { field, select } from "../kit/widgets.js";
import { parsed, stringify } from "../service/json.js";
import { numericColumns } from "./scene.js";

/** `plane` is `{x, y, at}`, and starts on the `preferred` columns. `changed` follows each edit. */
export function planeControls(dataset, preferred, changed) {
  const names = numericColumns(dataset).map(({ name }) => name);
  const wanted = [state().get("x"), state().get("y"), ...preferred, ...names];
  const [x, y] = new Set(wanted.filter((name) => names.includes(name)));
  const plane = { x, y, at: new Map(Object.entries(parsed(state().get("at")) ?? {})) };
  const axes = { x: axisChoice("x", "y"), y: axisChoice("y", "x") };
  const cuts = h("div");
  const slice =
    dataset.columns.length > 2 && h("details.slice", h("summary", "Move the slice"), cuts);
  let listedAxes;

  function moved() {
    keep({
      x: plane.x,
      y: plane.y,
      at: plane.at.size ? stringify(Object.fromEntries(plane.at)) : null,
    });
    changed();
  }

  function axisChoice(axis, other) {
    const onchange = ({ target: { value } }) => {
      if (value === plane[other]) axes[other].value = plane[other] = plane[axis];
      plane[axis] = value;
      moved();
    };
    return select(
      names.map((name) => [name, name]),
      plane[axis],
      { onchange },
    );
  }

  function cut({ name }, value) {
    plane.at.set(name, value ?? null);
    moved();
  }

  /** The fields are rebuilt only for new axes, so that typing is never interrupted. */
  function follow({ axes: { x, y }, through }) {
    if (listedAxes?.x === x && listedAxes?.y === y) return;
    listedAxes = { x, y };
    const others = dataset.columns.filter(
      ({ name, type }) => name !== x && name !== y && type !== "vector",
    );
    const fields = valueFields(others, cut, "change");
    fields.show((column) => through[dataset.columns.indexOf(column)]);
    fill(cuts, fields.element);
  }

  return { plane, follow, elements: [field("Across", axes.x), field("Up", axes.y), slice] };
}
