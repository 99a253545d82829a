"""Seeded random operations from concurrent clients agree with a model of plain lists."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.caller import Api
from tests.faults.model import Player
from tests.faults.support import LONG, metric, sql
from tests.processes import Server


def play_round(player, number):
    player.play(20)
    (player.replace, player.recreate, player.change)[(player.seed + number) % 3]()
    player.play(140)


@pytest.mark.parametrize("cache_bytes", [100_000, *([1, 2**30] if LONG else [])])
def test_the_service_agrees_with_the_model_across_restarts(new_database, cache_bytes):
    url = new_database()
    with (
        Server(url, "--no-jobs", cache_bytes=cache_bytes) as server,
        Api(server, admin=True) as api,
        ThreadPoolExecutor() as pool,
    ):
        api.event_hooks = {}  # Checking each answer's shape would take longer than all the rest.
        players = [Player(api, seed) for seed in range(3)]
        for number in range(10 if LONG else 1):
            list(pool.map(play_round, players, [number] * len(players)))
            evictions = metric(api, 'vicinal_cache_events_total{event="eviction"}')
            assert evictions > 100 or cache_bytes != 100_000
            server.restart()
            list(pool.map(Player.check_history, players))
    changes = "SELECT count(*) FROM versions WHERE CAST(step AS TEXT) LIKE '%%change%%'"
    assert sql(url, f"{changes} AND checkpoint = number") >= [(1,)], "No checkpoint was made."
