"""The rule by which accounts share a budget."""

import random
from contextlib import closing, suppress
from contextvars import copy_context

import pytest

from vicinal import admission
from vicinal.admission import Budget, Busy, Claim
from vicinal.errors import TooLarge

MIB = 2**20


def budget():
    return Budget(400 * MIB, "bytes", "some_bytes")


def test_however_three_accounts_claim_a_fourth_finds_room():
    rng, shared, held = random.Random(0), Budget(6400, "bytes", "some_bytes"), []
    for _ in range(5000):
        if held and rng.random() < 0.2:
            shared.give_back(*held.pop(rng.randrange(len(held))))
        with suppress(Busy):
            shared.take(*(asked := (rng.choice("abc"), rng.randrange(1, 10 ** rng.randint(1, 3)))))
            held.append(asked)
        assert shared.claimed == sum(amount for _, amount in held)
        shared.take("d", 75)
        shared.give_back("d", 75)
    assert shared.claimed > 4800


def in_own_context(test):
    return lambda: copy_context().run(test)


@in_own_context
def test_a_claim_counts_the_most_for_each_purpose_until_it_is_closed():
    memory = budget()
    with closing(Claim(memory, budget(), "a")):
        for purpose, size in (("rows", 100), ("rows", 50), ("answer", 20), ("rows", 120)):
            admission.need(purpose, size * MIB)
        assert 139 * MIB < (held := memory.claimed) < 140 * MIB
        with admission.loading(10**15):
            assert memory.claimed == 300 * MIB
        with pytest.raises(TooLarge, match="VICINAL_SOME_BYTES"):
            admission.need("answer", 200 * MIB)
        assert memory.claimed == held
    admission.need("rows", 200 * MIB)
    assert memory.claimed == 0


@in_own_context
def test_a_lease_lasts_as_long_as_its_file():
    with closing(Claim(budget(), disk := budget(), "a")):
        (lease := admission.Lease()).grow(200 * MIB)
        with pytest.raises(Busy):
            admission.Lease().grow(200 * MIB)
    assert disk.claimed == 200 * MIB
    del lease
    assert disk.claimed == 0
