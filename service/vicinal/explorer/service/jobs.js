// Running a job to its end.

import { Problem, ask, call, items } from "./api.js";

const WAIT_SECONDS = 0.5;
const ROWS_A_PAGE = 10_000;

/** Resolves to the job once it has succeeded. A preview that nobody waits for is cancelled. */
export async function runJob(dataset, kind, request, { signal, onProgress }) {
  // Not aborted: without this answer there would be no id to cancel.
  let job = await ask(dataset, kind, { json: request });
  try {
    while (job.state === "queued" || job.state === "running") {
      onProgress(job.progress);
      job = await call(`jobs/${job.id}`, { query: { wait: WAIT_SECONDS }, signal });
    }
  } finally {
    // A cancel that fails only lets the job run on.
    if (signal.aborted && !request.into)
      call(`jobs/${job.id}/cancel`, { json: {} }).catch(() => {});
  }
  signal.throwIfAborted();
  if (job.state === "succeeded") return job;
  const { status = 0, detail = "The job was cancelled." } = job.problem ?? {};
  throw new Problem({ ...job.problem, status, detail });
}

export const jobRows = (job, query, { signal }) =>
  items(`jobs/${job.id}/rows`, { query: { limit: ROWS_A_PAGE, ...query }, signal });
