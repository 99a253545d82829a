// Choosing the plane: its two axes, and where it cuts the other columns.

import { fill, h } from "../kit/dom.js";
import { valueFields } from "../kit/value-fields.js";
import { field, select } from "../kit/widgets.js";
import { numericColumns } from "./scene.js";

/** `plane` is edited in place, and `changed` is called after each edit. */
export function planeControls(dataset, plane, changed) {
  const choices = numericColumns(dataset).map(({ name }) => [name, name]);
  const axes = { x: axisChoice("x", "y"), y: axisChoice("y", "x") };
  const cuts = h("div");
  const slice =
    dataset.columns.length > 2 && h("details.slice", h("summary", "Move the slice"), cuts);
  let listedAxes;

  function axisChoice(axis, other) {
    const onchange = ({ target: { value } }) => {
      if (value === plane[other]) axes[other].value = plane[other] = plane[axis];
      plane[axis] = value;
      changed();
    };
    return select(choices, plane[axis], { onchange });
  }

  function cut({ name }, value) {
    plane.at.set(name, value);
    changed();
  }

  /** The fields are rebuilt only for new axes, so that typing is never interrupted. */
  function follow({ axes: { x, y }, through }) {
    if (listedAxes?.x === x && listedAxes?.y === y) return;
    listedAxes = { x, y };
    const values = new Map(dataset.columns.map((column, position) => [column, through[position]]));
    const others = dataset.columns.filter(({ name }) => name !== x && name !== y);
    fill(
      cuts,
      valueFields(others, (column) => values.get(column), cut),
    );
  }

  return { element: h("div.plane", field("Across", axes.x), field("Up", axes.y), slice), follow };
}
