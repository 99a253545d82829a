// Sending a request. Only XMLHttpRequest tells how much of a file has gone.

import { bytes } from "../kit/format.js";

/** Both resolve to `{status, body, header}`, and reject if no answer came. */
export async function sendPlain(url, request) {
  const response = await fetch(url, { ...request, cache: "no-store" });
  const header = (name) => response.headers.get(name);
  const body = new Blob([await response.arrayBuffer()], { type: header("Content-Type") ?? "" });
  return { status: response.status, body, header };
}

export function sendFile(url, { body, headers, signal }, onProgress) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "blob" });
    request.open("POST", url);
    for (const header of Object.entries(headers)) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) =>
      onProgress?.(loaded / total, `${bytes(loaded)} of ${bytes(total)}`);
    request.onerror = request.onabort = reject;
    request.onload = () => {
      const header = (name) => request.getResponseHeader(name);
      resolve({ status: request.status, body: request.response, header });
    };
    signal.throwIfAborted();
    signal.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

/** A browser no longer reads a file that has been saved again since it was chosen. */
export const isReadable = (file) =>
  file
    .slice(0, 1)
    .arrayBuffer()
    .then(
      () => true,
      () => false,
    );
