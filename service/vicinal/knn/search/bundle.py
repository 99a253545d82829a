"""Eight queries, one in each lane, that go through a tree together. For a small k.

A walk of its own costs a query mostly in branches that the CPU guesses wrong. A bundle shares
them, and filters the rows of the tree's `sketch.py`. The exact formula then measures the k rows
that are left, or more where float32 cannot tell. A query that this does not suit, such as one
among very many ties, walks alone.
"""

from typing import NamedTuple

import numpy as np

from vicinal.knn.compiled import (
    IntMatrix,
    Ints,
    Matrix,
    Out,
    Singles,
    SingleVector,
    Vector,
    inline,
    kernel,
    unsigned,
)
from vicinal.knn.search.best import Search, accepts_any, admit, begin
from vicinal.knn.search.keys import N_TAGS, RUN_KEYS, list_squares, list_terms, rank
from vicinal.knn.search.lanes import (
    LANES,
    Lanes,
    at_most,
    lesser,
    load,
    load_singles,
    lowest_bit,
    magnitude,
    pick,
    splat,
    store,
    where,
)
from vicinal.knn.search.partition import COLUMN, LEAF, MAX_DEPTH, RIGHT, START, STOP
from vicinal.knn.search.sketch import CEILING, Sketch, box_distances, loosened, sketch_queries
from vicinal.knn.search.space import Space, sum_of_terms
from vicinal.knn.search.walk import Walk, fetch_query, walk_alone

MAX_K = 33  # as an audit asks for, with the row itself

_ALL = 2**LANES - 1
_GUIDE = LANES // 2  # the lane whose side of a split comes first


class Bundle(NamedTuple):
    sketch: Sketch
    points: Out[Matrix]  # (n_columns, 8)
    offsets: Out[SingleVector]  # of those, from the origin
    homes: Out[Ints]
    avoided: Out[Ints]
    blurs: Out[SingleVector]
    first_limits: Out[SingleVector]  # from earlier parts of the index
    limits: Out[SingleVector]  # No row with a greater key can be among the k nearest.
    keys: Out[Singles]  # (k + 1 + n_tags, 8): the least keys in order, and then all by their tag
    key_bits: Out[IntMatrix]  # the same, as integers
    slots: Out[Ints]  # by tag
    stack: Out[Ints]
    gaps: Out[SingleVector]  # to the box of each node there
    chosen: Out[Vector]  # rows to measure
    found: Out[Vector]  # their distances
    scratch: Out[IntMatrix]

    @classmethod
    def make(cls, sketch: Sketch, k: int) -> Bundle:
        n_columns, keys = len(sketch.origin), np.empty((k + 1 + N_TAGS, LANES), np.float32)
        return cls(
            sketch,
            points=np.empty((n_columns, LANES)),
            offsets=np.empty(n_columns * LANES, np.float32),
            homes=np.empty(LANES, np.int32),
            avoided=np.empty(LANES, np.int32),
            blurs=np.empty(LANES, np.float32),
            first_limits=np.empty(LANES, np.float32),
            limits=np.empty(LANES, np.float32),
            keys=keys,
            key_bits=keys.view(np.int32),
            slots=np.empty(N_TAGS, np.int32),
            stack=np.empty(MAX_DEPTH + 2, np.int32),
            gaps=np.empty((MAX_DEPTH + 2) * LANES, np.float32),
            chosen=np.empty(N_TAGS),
            found=np.empty(N_TAGS),
            scratch=np.empty((2, 2 * N_TAGS + 1), np.int32),
        )


@inline
def _equal(values: Ints, value: int) -> int:
    return int(at_most(magnitude(load(values, (0,)) - value), 0.0))


@inline
def _gather(space: Space, search: Search, members: Ints, homes: Ints, bundle: Bundle) -> None:
    """The last member fills the spare lanes."""
    for lane in range(LANES):
        query = unsigned(members[min(lane, len(members) - 1)])
        bundle.homes[lane] = homes[query]
        bundle.avoided[lane] = search.avoided[query] if len(search.avoided) else 0
        bundle.keys[0, lane] = search.distances[query, -1] if search.goes_on else np.inf
        for column in range(len(bundle.points)):
            bundle.points[column, lane] = search.queries[query, column]
    store(bundle.blurs, (0,), sketch_queries(space, bundle.sketch, bundle.points, bundle.offsets))
    limits = loosened(space, load_singles(bundle.keys, (0, 0)), load_singles(bundle.blurs, (0,)))
    limits = lesser(limits, CEILING)
    store(bundle.first_limits, (0,), limits)
    store(bundle.limits, (0,), limits)
    for place in range(search.distances.shape[1] + 1):
        store(bundle.keys, (place, 0), splat(np.inf))


@inline
def _sift(walk: Walk, search: Search, bundle: Bundle, keys: Singles, start: int, stop: int) -> int:
    """Drop the keys of hidden rows, or else of avoided classes. Returns the end of the rest."""
    for tag in range(start, stop):
        slot, key = bundle.slots[unsigned(tag)], load_singles(keys, (tag, 0))
        bundle.slots[unsigned(start)] = slot
        if len(search.avoided):
            lanes = _ALL ^ _equal(bundle.avoided, search.classes.of_slots[unsigned(slot)])
            store(keys, (start, 0), where(lanes, key, np.inf))
            start += lanes != 0
        else:
            store(keys, (start, 0), key)
            start += accepts_any(search, 0, walk.part.duplicates, walk.part.slots[unsigned(slot)])
    return start


@inline
def _visit(walk: Walk, search: Search, bundle: Bundle, leaf: int, n_ranked: int) -> int:
    """Returns how many keys there are after it, or N_TAGS if they are too many."""
    space, k, n_listed = walk.space, search.distances.shape[1], n_ranked
    best, keys, fields = bundle.keys[: k + 1], bundle.keys[k + 1 :], walk.part.nodes[unsigned(leaf)]
    if n_listed + fields[STOP] - fields[START] + RUN_KEYS >= N_TAGS:
        return N_TAGS
    for slot in range(fields[START], fields[STOP], LANES):
        measuring = bundle.offsets, bundle.sketch.panels, space.caps, space.manhattan
        arguments = (*measuring, bundle.limits, keys, bundle.slots, slot, n_listed)
        is_plain = not (space.manhattan or space.capped)
        n_listed = list_squares(arguments) if is_plain else list_terms(arguments)
    if len(search.allowed) or len(search.avoided):
        n_listed = _sift(walk, search, bundle, keys, n_ranked, n_listed)
    if n_listed == n_ranked:
        return n_listed
    for spare in range(RUN_KEYS - 1):
        store(keys, (n_listed + spare, 0), splat(np.inf))
    while n_ranked < n_listed:
        n_ranked = rank((best, keys, n_ranked))
    # An infinite distance with a tag is NaN, which `lesser` passes over.
    limits = loosened(space, load_singles(best, (k - 1, 0)), load_singles(bundle.blurs, (0,)))
    store(bundle.limits, (0,), lesser(limits, load_singles(bundle.first_limits, (0,))))
    return n_listed


@inline
def _within(bundle: Bundle, distances: Lanes) -> int:
    return int(at_most(distances, load_singles(bundle.limits, (0,))))


@inline
def _push(space: Space, search: Search, bundle: Bundle, depth: int, node: int) -> int:
    """Let a node wait, if a row under it may serve any member."""
    gaps = box_distances(space, bundle.sketch, node, bundle.offsets)
    lanes = _within(bundle, gaps)
    if len(search.avoided):
        lanes &= ~_equal(bundle.avoided, search.classes.of_nodes[unsigned(node)])
    bundle.stack[unsigned(depth)] = node
    store(bundle.gaps, (depth * LANES,), gaps)
    return depth + int(lanes != 0)


@inline
def _walk(walk: Walk, search: Search, bundle: Bundle) -> int:
    """The members' own leaves, and then the sides not taken on the way. Returns as `_visit`."""
    space, nodes, n_keys = walk.space, walk.part.nodes, 0
    unvisited = _ALL
    while unvisited:
        leaf = bundle.homes[unsigned(lowest_bit(unvisited))]
        unvisited &= ~_equal(bundle.homes, leaf)
        n_keys = _visit(walk, search, bundle, leaf, n_keys)
    home, node, depth = bundle.homes[_GUIDE], 0, 0
    while node != home:
        right = nodes[unsigned(node), RIGHT]
        step = pick(home >= right, right - node - 1, 0)
        node, depth = node + 1 + step, _push(space, search, bundle, depth, right - step)
    while depth:
        depth -= 1
        if not _within(bundle, load_singles(bundle.gaps, (depth * LANES,))):
            continue
        node = unsigned(bundle.stack[unsigned(depth)])
        column, right = unsigned(nodes[node, COLUMN]), nodes[node, RIGHT]
        if right != LEAF:
            is_beyond = bundle.points[column, _GUIDE] >= walk.part.splits[node]
            step = pick(is_beyond, right - node - 1, 0)
            depth = _push(space, search, bundle, depth, right - step)
            depth = _push(space, search, bundle, depth, node + 1 + step)
        elif not _equal(bundle.homes, node):
            n_keys = _visit(walk, search, bundle, node, n_keys)
            if n_keys == N_TAGS or search.patience[0] < 0:
                break
    return n_keys


@inline
def _settle(walk: Walk, search: Search, bundle: Bundle, lane: int, query: int, n_keys: int) -> None:
    """Measure the rows of the k best keys, or if the next is as near, of all that are."""
    k, limit, n_chosen = search.distances.shape[1], bundle.limits[lane], 0
    is_unsure, query_point = bundle.keys[k, lane] <= limit, search.queries[query]
    for place in range(k + 1, k + 1 + n_keys) if is_unsure else range(k):
        if bundle.keys[unsigned(place), lane] <= limit:
            tag = bundle.key_bits[unsigned(place), lane] & N_TAGS - 1
            slot = unsigned(bundle.slots[unsigned(tag)])
            point = walk.panels[slot // unsigned(LANES), :, slot % unsigned(LANES)]
            bundle.found[unsigned(n_chosen)] = sum_of_terms(walk.space, query_point, point)
            bundle.chosen[unsigned(n_chosen)] = walk.part.slots[slot]
            n_chosen += 1
    begin(search, query)
    found = bundle.found[:n_chosen]
    admit(search, query, walk.part.duplicates, found, bundle.chosen, bundle.scratch)


@kernel
def walk_in_bundles(walk: Walk, search: Search, order: Ints, homes: Ints, bundle: Bundle) -> int:
    for first in range(0, len(order), LANES):
        members = order[first : first + LANES]
        for soon in order[first + LANES : first + 2 * LANES]:
            fetch_query(search, homes, soon)
        _gather(walk.space, search, members, homes, bundle)
        n_keys = _walk(walk, search, bundle)
        if search.patience[0] < 0:
            return first
        for lane, query in enumerate(members):
            if n_keys < N_TAGS and bundle.limits[lane] < CEILING / 2:
                _settle(walk, search, bundle, lane, unsigned(query), n_keys)
            elif not walk_alone(walk, search, members[lane : lane + 1], homes):
                return first + lane
    return len(order)
