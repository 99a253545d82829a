// Requests to the public API.

import { announce } from "../kit/navigation.js";
import { parse, stringify } from "./json.js";
import { session } from "./session.js";

export class Problem extends Error {
  constructor({ status, detail, errors = [] }) {
    super(detail);
    this.status = status;
    this.faults = errors;
  }

  /** Whether the same request might succeed later. Status 0 is no answer at all. */
  get mayPass() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** Options: `query`, a `json` or `file` body, `headers`, `signal`, and a `key` to try. */
export async function call(path, options = {}) {
  const text = await (await download(path, options)).text();
  options.signal?.throwIfAborted();
  return parse(text);
}

export async function download(path, { query = {}, json, file, headers, signal, key } = {}) {
  const request = {
    method: json || file ? "POST" : "GET",
    body: json ? stringify(json) : file,
    headers: {
      Authorization: `Bearer ${key ?? session.key}`,
      ...(json && { "Content-Type": "application/json" }),
      ...headers,
    },
    cache: "no-store",
    signal,
  };
  const { response, body } = await exchange(`v1/${path}?${parameters(query)}`, request);
  signal?.throwIfAborted();
  if (response.ok) return body;
  if (response.status === 401 && !key) {
    session.end();
    announce("The key is no longer accepted.");
  }
  throw await problemIn(response, body);
}

/** All items of a list, through every page. */
export async function items(path, { query, signal }) {
  let [found, cursor] = [[], null];
  do {
    const page = await call(path, { query: { ...query, cursor }, signal });
    [found, cursor] = [found.concat(page.items), page.next_cursor];
  } while (cursor);
  return found;
}

export const referenceOf = ({ owner, name }) =>
  owner === session.account ? name : `${owner}:${name}`;

export const pathOf = (dataset, route) => `datasets/${referenceOf(dataset)}/${route}`;

/** Call a route on the very version that is on screen. */
export const ask = (dataset, route, options) =>
  call(pathOf(dataset, route), {
    ...options,
    query: { ...options.query, version: dataset.version },
  });

function parameters(query) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, value]),
  );
  return new URLSearchParams(pairs);
}

async function exchange(url, request) {
  try {
    const response = await fetch(url, request);
    const body = new Blob([await response.arrayBuffer()], { type: mediaTypeOf(response) });
    return { response, body };
  } catch {
    request.signal?.throwIfAborted();
    throw new Problem({ status: 0, detail: "The service did not answer. Is it running?" });
  }
}

const mediaTypeOf = (response) => response.headers.get("Content-Type") ?? "";

async function problemIn({ status }, body) {
  const isProblem = body.type.startsWith("application/problem+json");
  const unexplained = { status, detail: `The service answered with status ${status}.` };
  return new Problem(isProblem ? parse(await body.text()) : unexplained);
}
