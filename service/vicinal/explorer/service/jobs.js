// Running a job to its end.

import { Problem, atVersion, call, items, once, pathOf } from "./api.js";
import { stringify } from "./json.js";
import { session } from "./session.js";

const WAIT_SECONDS = 0.5;
const ROWS_A_PAGE = 10_000;
const CANCELLED = { status: 409, detail: "The job was cancelled." };

const isActive = ({ state }) => state === "queued" || state === "running";

/**
 * Resolves to the job once it has succeeded. The tab remembers it, so asking again, even after a
 * reload, starts no second one. One that `writes` goes on when the page is left, and the rest stop.
 */
export async function runJob(dataset, kind, json, { signal, onProgress }, { writes } = {}) {
  const path = pathOf(dataset, kind);
  const name = stringify([path, dataset.version, dataset.fingerprint, json]);
  // Not aborted: without this answer there would be no id to cancel.
  let job = (await earlier(name)) ?? (await once(path, atVersion(dataset, { json })));
  session.remember(name, job.id);
  try {
    while (isActive(job)) {
      onProgress(job.progress);
      job = await call(`jobs/${job.id}`, { query: { wait: WAIT_SECONDS }, signal });
    }
  } finally {
    if (signal.aborted && isActive(job) && !writes) {
      session.remember(name, null);
      // A cancel that fails only lets the job run on.
      call(`jobs/${job.id}/cancel`, { json: {} }).catch(() => {});
    }
  }
  signal.throwIfAborted();
  if (writes || job.state !== "succeeded") session.remember(name, null);
  if (job.state !== "succeeded") throw new Problem(job.problem ?? CANCELLED);
  return job;
}

async function earlier(name) {
  const id = session.recall(name);
  return id && findJob(id);
}

/** Null for one that has expired or been deleted. */
export const findJob = (id, options) =>
  call(`jobs/${encodeURIComponent(id)}`, options).catch((error) => {
    if (error.status !== 404) throw error;
    return null;
  });

export const jobRows = (job, query, { signal }) =>
  items(`jobs/${job.id}/rows`, { query: { limit: ROWS_A_PAGE, ...query }, signal });

export const firstJobRows = async (job, query, { signal }) =>
  (await call(`jobs/${job.id}/rows`, { query, signal })).items;
