// Use the generated TypeScript SDK as an application would, and print what it saw.
import { connect, file, type Problem } from "vicinal-sdk";

declare const process: { argv: string[] };

function must<Data>({ data, error }: { data?: Data; error?: Problem }): Data {
  if (data === undefined) throw new Error(error?.detail);
  return data;
}

const [url, key, table] = process.argv.slice(2);
const api = connect(url, key);
const path = { name: "line" };
const waiting = { path, query: { wait: 60 } };

const dataset = must(
  await api.POST("/v1/imports", {
    params: { query: { name: "line", label: "side" } },
    ...file(new Blob([table])),
  }),
);
const answer = must(
  await api.POST("/v1/datasets/{name}/classify", {
    params: { path },
    body: { queries: [[1.75, 0]], k: 3, include: ["trace"] },
  }),
);
const started = must(
  await api.POST("/v1/datasets/{name}/condense", { params: { path }, body: { into: "small" } }),
);
const condensed = must(
  await api.GET("/v1/jobs/{job_id}", { params: { ...waiting, path: { job_id: started.id } } }),
);
const edited = must(await api.POST("/v1/datasets/{name}/edit", { params: waiting, body: { k: 3 } }));
const cells = must(await api.POST("/v1/datasets/{name}/cell-errors", { params: waiting }));
const bad = must(
  await api.GET("/v1/jobs/{job_id}/rows", {
    params: { path: { job_id: cells.id }, query: { where: ["high_error=true"], sort: "index" } },
  }),
);
const picture = must(
  await api.GET("/v1/datasets/{name}/voronoi.svg", { params: { path }, parseAs: "text" }),
);
const { error: problem } = await api.POST("/v1/datasets/{name}/classify", {
  params: { path },
  body: { queries: [[0, 0]], k: 99 },
});

// @ts-expect-error: a job's result has fields only once its kind is known.
condensed.result?.consistent;

const seen = {
  n_rows: dataset.n_rows,
  labels: answer.labels,
  nearest: answer.traces?.[0].nearest,
  consistent: condensed.kind === "condense" && condensed.result?.consistent,
  n_edited: edited.result?.n_after,
  error: cells.result?.error,
  bad_cells: bad.items.map((row) => row.index),
  drawn: picture.includes("<svg"),
  problem: [problem?.type, problem?.status, problem?.errors?.[0].pointer],
};
console.log(JSON.stringify(seen));
