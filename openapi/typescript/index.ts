import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

export type * from "./schema.js";

export function connect(baseUrl: string, apiKey: string) {
  return createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${apiKey}` } });
}

/** The options that send a file as it is. Spread them into a call. */
export function file(content: BodyInit) {
  return {
    // The generator types a binary body as a string.
    body: "",
    bodySerializer: () => content,
    headers: { "Content-Type": "application/octet-stream" },
  };
}
