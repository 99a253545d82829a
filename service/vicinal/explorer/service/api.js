// Requests to the public API.

import { announce, parameters } from "../kit/navigation.js";
import { parse, stringify } from "./json.js";
import { session } from "./session.js";
import { isReadable, sendFile, sendPlain } from "./transport.js";

export const [NO_ANSWER, FILE_CHANGED, STALE] = [0, 1, 412];
const EXPLANATIONS = {
  [NO_ANSWER]: "The service did not answer. Is it running?",
  [FILE_CHANGED]: "The file has changed on disk. Choose it again; your options are kept.",
  [STALE]: "Someone has changed the dataset since this page opened. Reload to see how.",
};

export class Problem extends Error {
  constructor({ status, detail, errors = [] }) {
    super(EXPLANATIONS[status] ?? detail);
    this.status = status;
    this.faults = errors;
  }

  /** Whether the same request might succeed later. */
  get mayPass() {
    return this.status === NO_ANSWER || this.status === 429 || this.status >= 500;
  }
}

/** Options: `method`, `query`, a `json` or `file` body, `headers`, a task's, and a `key` to try. */
export async function call(path, options = {}) {
  const text = await (await exchange(path, options)).body.text();
  options.signal?.throwIfAborted();
  return text && parse(text);
}

/** Resolves to `{body, header}`, of which the body is a blob. */
export async function exchange(path, options) {
  const { query = {}, json, file, signal, key, method = json ? "POST" : "GET" } = options;
  const headers = { Authorization: `Bearer ${key ?? session.key}`, ...options.headers };
  if (json) headers["Content-Type"] = "application/json";
  const request = { method, body: json ? stringify(json) : file, headers, signal };
  const send = file ? sendFile : sendPlain;
  const sending = send(`v1/${path}?${parameters(query)}`, request, options.onProgress);
  const answer = await sending.catch(() => null);
  const isLost = !answer && (!file || (await isReadable(file)));
  signal?.throwIfAborted();
  if (!answer) throw new Problem({ status: isLost ? NO_ANSWER : FILE_CHANGED });
  if (answer.status < 300) return answer;
  if (answer.status === 401 && !key) {
    session.end();
    announce("The key is no longer accepted.");
  }
  throw await problemIn(answer);
}

const unanswered = new Map();

/** A write that lands once, however often it is sent before an answer comes. */
export async function once(path, options) {
  const { query, json, file } = options;
  const asked = stringify([path, query, json, file?.name, file?.size, file?.lastModified]);
  const key = unanswered.get(asked) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  unanswered.set(asked, key);
  const headers = { ...options.headers, "Idempotency-Key": key };
  const answer = await call(path, { ...options, headers });
  unanswered.delete(asked);
  return answer;
}

/** All items of a list, through every page. */
export async function items(path, { query, signal }) {
  let [found, cursor] = [[], null];
  do {
    const page = await call(path, { query: { limit: 1000, ...query, cursor }, signal });
    [found, cursor] = [found.concat(page.items), page.next_cursor];
  } while (cursor);
  return found;
}

export const referenceOf = ({ owner, name }) =>
  owner === session.account ? name : `${owner}:${name}`;

export const pathOf = (dataset, ...route) => ["datasets", referenceOf(dataset), ...route].join("/");

/** The options of a request, for the very version that is on screen. */
export const atVersion = ({ version }, options) => ({
  ...options,
  query: { ...options.query, version },
});

export const ask = (dataset, route, options) =>
  call(pathOf(dataset, route), atVersion(dataset, options));

/** A new version, unless someone else has made one since the page opened. */
export const change = (dataset, json, { signal }) =>
  once(pathOf(dataset, "changes"), { json, headers: { "If-Match": dataset.version }, signal });

async function problemIn({ status, body }) {
  const isProblem = body.type.startsWith("application/problem+json");
  const unexplained = { status, detail: `The service answered with status ${status}.` };
  return new Problem(isProblem ? parse(await body.text()) : unexplained);
}
