"""Measure Vicinal and its peers side by side, and print the ratios as Markdown.

    python -m tests.benchmarks FOLDER [SECTION ...]

FOLDER holds the public sets as NAME.csv.gz, each with a header and a last column `label`, and
the embeddings as clinc150.parquet, wordnet.npz (vectors X, classes y) and dictionary.npz (vectors
X, queries Q).
"""

import argparse
from pathlib import Path

from tests.benchmarks import approximate, large, tenants, tuning
from tests.benchmarks.accuracy import accuracy
from tests.benchmarks.batch import hard, kinds, small, widths
from tests.benchmarks.bench import running_bench
from tests.benchmarks.calls import neighbors, single, throughput
from tests.benchmarks.filters import deletes, filters, pgvector
from tests.benchmarks.interfaces import interfaces
from tests.benchmarks.jobs import growth, jobs, wide_jobs
from tests.benchmarks.layout import layout
from tests.benchmarks.managing import managing
from tests.benchmarks.storage import storage

SECTIONS = {
    section.__name__: section
    for section in (
        accuracy,
        widths,
        kinds,
        small,
        hard,
        single,
        throughput,
        neighbors,
        storage,
        jobs,
        wide_jobs,
        growth,
        tuning.tuning,
        tuning.tuning_others,
        tuning.tuning_noise,
        tuning.tuning_embeddings,
        tuning.tuning_speed,
        tuning.tuned_queries,
        tuning.tuned_prototypes,
        tuning.untuned_rates,
        filters,
        pgvector,
        deletes,
        approximate.approximate,
        approximate.approximate_single,
        approximate.recalls,
        approximate.approximate_audit,
        large.large,
        large.shared_job,
        layout,
        interfaces,
        managing,
        tenants.tenants,
        tenants.tenant_growth,
        tenants.failover,
    )
}

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", type=Path)
parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(SECTIONS)}")
options = parser.parse_args()
if unknown := set(options.sections) - set(SECTIONS):
    parser.error(f"There is no section {unknown.pop()}.")
for name in options.sections or SECTIONS:
    with running_bench(options.folder) as bench:
        SECTIONS[name](bench)
