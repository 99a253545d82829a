// Numbers and values as people read them.

export const whole = (number) => number.toLocaleString("en");

export const count = (number, noun, plural = `${noun}s`) =>
  `${whole(number)} ${number === 1 ? noun : plural}`;

export const percent = (share, decimals = 1) => `${(100 * share).toFixed(decimals)}%`;

export function short(number) {
  const size = Math.abs(number);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) return number.toExponential(3);
  return String(size >= 1e4 ? Math.round(number) : Number(number.toPrecision(4)));
}

export function cell(value) {
  if (Array.isArray(value)) return `a vector of ${whole(value.length)}`;
  if (typeof value === "number" && !Number.isInteger(value))
    return String(Number(value.toPrecision(10)));
  return value === null ? "missing" : String(value);
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 4);
  const scaled = size / 1000 ** power;
  return `${scaled.toFixed(power && scaled < 100 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export const moment = (text) =>
  new Date(text).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

/** Round to the power of ten at or below `step`. */
export function roundTo(number, step) {
  const decimals = -Math.floor(Math.log10(step));
  if (decimals > 100) return number;
  if (decimals >= 0) return Number(number.toFixed(decimals));
  return Math.round(number / 10 ** -decimals) * 10 ** -decimals;
}

export const METRICS = {
  sqeuclidean: "squared Euclidean",
  manhattan: "Manhattan",
  cosine: "cosine",
};

export const SCALINGS = { none: "unscaled", standard: "standardized", minmax: "scaled to 0–1" };

export const distanceOf = ({ learned, metric, scaling }) =>
  learned ? "learned distance" : `${METRICS[metric]}, ${SCALINGS[scaling]}`;

export const shape = (dataset) =>
  [
    count(dataset.n_rows, "row"),
    count(dataset.n_features, "column"),
    count(dataset.classes.length, "class", "classes"),
  ].join(" · ");
