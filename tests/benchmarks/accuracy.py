"""What the service gets on public data, over HTTP, beside what was published."""

import numpy as np

from tests.benchmarks.bench import heading, line

# Test accuracy in percent for k = 1 to 11, from each set's own description.
PUBLISHED = {
    "optdigits": [98.00, 97.38, 97.83, 97.61, 97.89, 97.77, 97.66, 97.66, 97.72, 97.55, 97.89],
    "pendigits": [97.74, 97.37, 97.80, 97.66, 97.60, 97.57, 97.54, 97.54, 97.46, 97.48, 97.34],
}


def accuracy(bench):
    heading("Public data", "check", "outcome")
    for name, published in PUBLISHED.items():
        _upload(bench, f"{name}.train")
        found = [_accuracy(bench, f"{name}.test", k) for k in range(1, 12)]
        n_equal = sum(
            round(ours, 2) == theirs for ours, theirs in zip(found, published, strict=True)
        )
        line(f"{name}, published accuracies for k = 1 to 11", f"{n_equal} of 11 equal")

    for name in ("letter.train", "shuttle.train", "skin"):
        _upload(bench, name)
        result = bench.job("condense", into="kept", replace=True)["result"]
        queries = bench.table(name)
        answer = bench.api.post("/v1/datasets/kept/classify-file", content=queries.write_csv())
        n_wrong = np.sum(np.array(answer.json()["labels"]) != queries["label"].to_numpy())
        line(
            f"{name} condensed to {result['n_after']:,} rows",
            f"{n_wrong} source rows wrong, {result['n_conflicts']} set aside as conflicts",
        )

    for name in ("wine", "penguins"):
        scaling = _upload(bench, name)["scaling"]
        error = bench.job("evaluate", ks=[5])["result"]["scores"][0]["error"]
        line(f"{name}, 5-NN leaving one out, scaling {scaling}", f"{1 - error:.2%}")
    scaling = _upload(bench, "adult.train")["scaling"]
    found = _accuracy(bench, "adult.test", 21)
    line(f"adult, 21-NN on its test set, scaling {scaling}", f"{found:.2f}%")


def _upload(bench, name):
    bench.api.delete("/v1/datasets/bench")
    return bench.api.upload("bench", next(bench.data.rglob(f"{name}.csv.gz")).read_bytes())


def _accuracy(bench, name, k):
    table = bench.table(name)
    answer = bench.post(f"classify-file?k={k}&tie_break=lowest_label", content=table.write_csv())
    return 100 * np.mean(np.array(answer.json()["labels"]) == table["label"].to_numpy())
