import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from vicinal.cache import Cache


class Entry(dict):
    def memory(self):
        return self


def test_the_least_recently_used_goes_first():
    cache = Cache(budget=25)
    cache.put("a", Entry({1: 10}))
    cache.put("b", Entry({2: 10}))
    cache.get("a", pytest.fail)
    cache.put("c", Entry({3: 10}))
    assert [key for key in "abc" if cache.peek(key)] == ["a", "c"]
    assert cache.nbytes == 20


def test_a_shared_piece_counts_once_and_until_its_last_holder_goes():
    cache = Cache(budget=100)
    cache.put("unrelated", Entry({9: 5}))
    cache.put("v1", Entry({0: 80, 1: 10}))
    cache.put("v2", Entry({0: 80, 2: 10}), superseding="v1")
    assert [key for key in ("v1", "v2", "unrelated") if cache.peek(key)] == ["v2", "unrelated"]
    assert cache.nbytes == 95
    cache.put("big", Entry({3: 100}))
    assert cache.nbytes == 100


def test_an_entry_past_the_budget_is_served_and_evicts_nothing():
    cache = Cache(budget=10)
    cache.put("small", Entry({1: 5}))
    assert cache.get("huge", lambda: Entry({2: 11})) == {2: 11}
    assert (cache.peek("huge"), cache.nbytes) == (None, 5)


def test_many_requests_for_a_cold_entry_cause_one_load():
    cache, loads = Cache(budget=10), []

    def load():
        loads.append(time.sleep(0.1))
        return Entry({1: 1})

    with ThreadPoolExecutor(8) as pool:
        entries = list(pool.map(lambda _: cache.get("key", load), range(8)))
    assert len(loads) == 1
    assert all(entry is entries[0] for entry in entries)


def test_a_failed_load_is_not_remembered():
    cache = Cache(budget=10)
    with pytest.raises(ZeroDivisionError):
        cache.get("key", lambda: 1 / 0)
    assert cache.get("key", lambda: Entry({1: 1})) == {1: 1}
