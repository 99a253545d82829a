"""Memory stays within its budgets, however much is stored and however many ask at once."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.api.caller import Api
from tests.faults.support import LONG, MIB, cloud, metric
from tests.processes import VICINAL, Server

BUDGET = (256 if LONG else 48) * MIB
N_CLIENTS, N_COLUMNS, N_DATASETS = 4, 30, 40
DATASET_BYTES = 10 * BUDGET // N_DATASETS


def memory(server, field):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return 1024 * int(status.partition(f"{field}:")[2].split()[0])


def test_ten_times_the_cache_budget_is_served_within_the_stated_overhead(tmp_path):
    file = cloud(DATASET_BYTES // (8 * N_COLUMNS), N_COLUMNS)
    names = [f"set-{number}" for number in range(N_DATASETS)]
    with (
        # Not forked, as such a process holds more, and counts its libraries' pages as growth.
        Server(f"sqlite:///{tmp_path}/vicinal.db", program=[VICINAL], cache_bytes=BUDGET) as server,
        Api(server, admin=True) as api,
        ThreadPoolExecutor(N_CLIENTS) as pool,
    ):
        at_start = memory(server, "VmRSS")
        list(pool.map(lambda name: api.upload(name, file), names))
        found = pool.map(lambda name: api.classify(name, [[0] * N_COLUMNS])["labels"], names * 2)
        assert len({label for (label,) in found}) == 1
        assert BUDGET / 2 < metric(api, "vicinal_cache_bytes") <= BUDGET
        peak, at_rest = (memory(server, field) - at_start for field in ("VmHWM", "VmRSS"))
    print(
        f"MiB at start: {at_start // MIB}. More at peak: {peak // MIB}, at rest: {at_rest // MIB}."
    )
    # The overheads that docs/operations.md states.
    assert at_start < 450 * MIB
    assert at_rest < BUDGET + 100 * MIB
    assert peak < BUDGET + 100 * MIB + N_CLIENTS * 4 * DATASET_BYTES
