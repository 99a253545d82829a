// JSON that keeps 64-bit ids and labels exact. Rounded, an id would name another row.

const LONG_KEY = /(id|label)":-?\d{16}/;
const KEY_FIELDS = new Set(["id", "label", "suggested_label"]);

function revive(name, value, context) {
  const rounded = KEY_FIELDS.has(name) && Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded ? BigInt(context.source) : value;
}

// Reviving is slow, and few answers need it.
export const parse = (text) => JSON.parse(text, LONG_KEY.test(text) ? revive : undefined);

/** JSON from an address, which anyone may have edited. Undefined if it is none. */
export function parsed(text) {
  try {
    return parse(`{"id":${text}}`).id ?? undefined;
  } catch {
    return undefined;
  }
}

export const stringify = (body) =>
  JSON.stringify(body, (_, value) => (typeof value === "bigint" ? JSON.rawJSON(value) : value));
