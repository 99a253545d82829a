// The controls that say how a file is read, by the parameter that each one sets.

import { METRICS, SCALINGS } from "./format.js";

export const MEASURE = {
  scaling: { title: "Scaling", choices: SCALINGS },
  metric: { title: "Metric", choices: METRICS },
};

/** These decide what the cells are. */
export const LAYOUT = {
  separator: {
    title: "Separator",
    choices: { comma: "comma", semicolon: "semicolon", tab: "tab", space: "space", "|": "|" },
  },
  decimal: { title: "Decimal mark", choices: { ".": "point", ",": "comma" } },
  header: { title: "First row", choices: { true: "names the columns", false: "is data" } },
  skip_rows: { title: "Lines above the table" },
  skip_footer: { title: "Rows below the table" },
  sheet: { title: "Sheet" },
  encoding: { title: "Encoding" },
  first_index: { title: "First libsvm index", choices: { 0: "0", 1: "1" } },
};

/** These decide what the cells mean. */
export const MEANING = {
  date_order: { title: "Dates", choices: { dmy: "day first", mdy: "month first" } },
  letter_case: { title: "Letter case", choices: { merge: "makes no difference", keep: "matters" } },
  skip_unlabeled: { title: "Rows with no label", choices: { true: "leave them out" } },
};

export const TYPES = ["numeric", "categorical", "boolean", "date", "vector"];

export const MISSING = { title: "Words for a missing cell" };
