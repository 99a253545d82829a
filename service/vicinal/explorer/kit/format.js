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
  return value === null ? "missing" : String(value);
}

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

export const shape = (dataset) =>
  [
    count(dataset.n_rows, "row"),
    count(dataset.n_features, "column"),
    count(dataset.classes.length, "class", "classes"),
  ].join(" · ");
