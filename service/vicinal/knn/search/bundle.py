"""Eight queries, one in each lane, that go through a tree together. For a small k.

A walk of its own costs a query mostly in branches that the CPU guesses wrong. A bundle shares
them, and filters rows in float32. The exact formula then measures
the k rows that are left, or more where float32 cannot tell. A query that this does not suit, such
as one among very many ties, walks alone.
"""

from typing import Any, NamedTuple

import numpy as np

from vicinal import scratch
from vicinal.knn.compiled import (
    Cube,
    IntMatrix,
    Ints,
    Matrix,
    Out,
    SingleCube,
    Singles,
    SingleVector,
    Vector,
    frozen,
    inline,
    kernel,
    unsigned,
)
from vicinal.knn.search.best import Search, admit, begin, is_allowed
from vicinal.knn.search.keys import N_TAGS, RUN_KEYS, list_squares, list_terms, rank
from vicinal.knn.search.lanes import (
    LANES,
    Lanes,
    at_most,
    greater,
    lesser,
    load,
    load_singles,
    lowest_bit,
    magnitude,
    pick,
    splat,
    square_root,
    store,
    where,
)
from vicinal.knn.search.partition import COLUMN, LEAF, MAX_DEPTH, RIGHT, START, STOP, Partition
from vicinal.knn.search.space import Space, term
from vicinal.knn.search.walk import Walk, fetch_query, walk_alone

MAX_K = 32

_ALL = 2**LANES - 1
_ZEROS = np.zeros(LANES, np.float32)
_CEILING = 1e30  # of the distances that float32 is trusted with, and of their blur


class Sketch(NamedTuple):
    """A tree in float32, as offsets from a point among its rows."""

    origin: Vector
    panels: SingleCube
    boxes: Singles  # (n_nodes, 2 · n_columns): each column's lowest and highest

    @classmethod
    def of(cls, part: Partition, panels: Cube) -> "Sketch":
        n_nodes, n_columns = len(part.nodes), panels.shape[1]
        boxes = part.boxes[:, :, :n_columns].transpose(0, 2, 1)
        sample = np.sort(panels[:: 1 + len(panels) // 32, :, 0], axis=0)
        origin = sample[len(sample) // 2]

        def offsets(cells: Cube) -> Any:
            with np.errstate(over="ignore"):
                return np.subtract(cells, origin[:, None], scratch.empty(cells.shape, np.float32))

        return cls(*map(frozen, (origin, offsets(panels), offsets(boxes).reshape(n_nodes, -1))))


class Bundle(NamedTuple):
    sketch: Sketch
    points: Out[Matrix]  # (n_columns, 8)
    offsets: Out[SingleVector]  # of those, from the origin
    homes: Out[Ints]
    avoided: Out[Ints]
    blurs: Out[SingleVector]  # how far rounded offsets may move two rows apart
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
    def make(cls, sketch: Sketch, k: int) -> "Bundle":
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
def _limits(space: Space, bundle: Bundle, kth: Lanes) -> Lanes:
    """From the k-th key, or the k-th distance. Tags and float32's sums move keys by a share."""
    blurs, share = load_singles(bundle.blurs, (0,)), 2.0**-11 + len(bundle.points) * 2.0**-21
    reach = (kth if space.manhattan else square_root(kth)) + blurs
    return (reach if space.manhattan else reach * reach) * (1 + share)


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
    sizes = splat(0.0)
    for column in range(len(bundle.points)):
        offsets = load(bundle.points, (column, 0)) - bundle.sketch.origin[column]
        store(bundle.offsets, (column * LANES,), offsets)
        sizes += term(space, offsets, np.inf)
    # A query and two rows near it are each off by 2**-24 of their offset, or they underflow.
    sizes = sizes if space.manhattan else square_root(sizes)
    store(bundle.blurs, (0,), sizes * (1.01 * 2.0**-22) + 1e-17)
    limits = lesser(_limits(space, bundle, load_singles(bundle.keys, (0, 0))), _CEILING)
    store(bundle.first_limits, (0,), limits)
    store(bundle.limits, (0,), limits)
    for place in range(search.distances.shape[1] + 1):
        store(bundle.keys, (place, 0), splat(np.inf))


@inline
def _is_shown(walk: Walk, search: Search, slot: int) -> bool:
    row = walk.part.slots[unsigned(slot)]
    while row >= 0 and not is_allowed(search, row):
        search.patience[0] -= 1
        row = walk.part.duplicates[unsigned(row)] if len(walk.part.duplicates) else -1
    return bool(row >= 0)


@inline
def _sift(walk: Walk, search: Search, bundle: Bundle, keys: Singles, start: int, stop: int) -> int:
    """Drop the keys of hidden rows and avoided classes. Returns the end of those that are left."""
    for tag in range(start, stop):
        slot, lanes = bundle.slots[unsigned(tag)], _ALL
        if len(search.avoided):
            lanes ^= _equal(bundle.avoided, search.classes.of_slots[unsigned(slot)])
        store(keys, (start, 0), where(lanes, load(keys, (tag, 0)), np.inf))
        bundle.slots[unsigned(start)] = slot
        start += _is_shown(walk, search, slot) if len(search.allowed) else lanes != 0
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
    limits = _limits(space, bundle, load_singles(best, (k - 1, 0)))
    store(bundle.limits, (0,), lesser(limits, load_singles(bundle.first_limits, (0,))))
    return n_listed


@inline
def _box_term(space: Space, box: SingleVector, column: int, cells: Lanes) -> Lanes:
    offsets = cells - lesser(
        greater(cells, box[unsigned(2 * column)]), box[unsigned(2 * column + 1)]
    )
    if space.manhattan or space.capped:
        return term(space, offsets, space.caps[column])
    return offsets * offsets


@inline
def _push(search: Search, bundle: Bundle, depth: int, node: int, gaps: Lanes) -> int:
    """Let a node wait, if a row under it may serve any member. `gaps` are those to its box."""
    lanes = at_most(gaps, load_singles(bundle.limits, (0,)))
    if len(search.avoided):
        lanes &= ~_equal(bundle.avoided, search.classes.of_nodes[unsigned(node)])
    bundle.stack[unsigned(depth)] = node
    store(bundle.gaps, (depth * LANES,), gaps)
    return depth + int(lanes != 0)


@inline
def _push_two(space: Space, search: Search, bundle: Bundle, depth: int, far: int, near: int) -> int:
    far_gaps = near_gaps = load_singles(_ZEROS, (0,))
    for column in range(len(bundle.points)):
        cells = load_singles(bundle.offsets, (column * LANES,))
        far_gaps += _box_term(space, bundle.sketch.boxes[unsigned(far)], column, cells)
        near_gaps += _box_term(space, bundle.sketch.boxes[unsigned(near)], column, cells)
    return _push(search, bundle, _push(search, bundle, depth, far, far_gaps), near, near_gaps)


@inline
def _walk(walk: Walk, search: Search, bundle: Bundle) -> int:
    """The members' own leaves, and then the sides not taken on the way. Returns as `_visit`."""
    nodes, n_keys = walk.part.nodes, 0
    for lane in range(LANES):
        leaf = bundle.homes[lane]
        if not lane or (
            leaf != bundle.homes[lane - 1] and lowest_bit(_equal(bundle.homes, leaf)) == lane
        ):
            n_keys = _visit(walk, search, bundle, leaf, n_keys)
    home, node, depth = bundle.homes[LANES // 2], 0, 0
    while node != home:
        right, gaps = nodes[unsigned(node), RIGHT], load_singles(_ZEROS, (0,))
        step = pick(home >= right, right - node - 1, 0)
        for column in range(len(bundle.points)):
            cells = load_singles(bundle.offsets, (column * LANES,))
            gaps += _box_term(
                walk.space, bundle.sketch.boxes[unsigned(right - step)], column, cells
            )
        node, depth = node + 1 + step, _push(search, bundle, depth, right - step, gaps)
    while depth:
        depth -= 1
        node = bundle.stack[unsigned(depth)]
        if not at_most(
            load_singles(bundle.gaps, (depth * LANES,)), load_singles(bundle.limits, (0,))
        ):
            continue
        column, right = nodes[unsigned(node), COLUMN], nodes[unsigned(node), RIGHT]
        if right != LEAF:
            is_beyond = (
                bundle.points[unsigned(column), LANES // 2] >= walk.part.splits[unsigned(node)]
            )
            step = pick(is_beyond, right - node - 1, 0)
            depth = _push_two(walk.space, search, bundle, depth, right - step, node + 1 + step)
        elif not _equal(bundle.homes, node):
            n_keys = _visit(walk, search, bundle, node, n_keys)
            if n_keys == N_TAGS or search.patience[0] < 0:
                break
    return n_keys


@inline
def _settle(walk: Walk, search: Search, bundle: Bundle, lane: int, query: int, n_keys: int) -> None:
    """Measure the rows of the k best keys, or if the next is as near, of all that are."""
    k, limit, n_chosen = search.distances.shape[1], bundle.limits[lane], 0
    is_unsure = bundle.keys[k, lane] <= limit
    for place in range(k + 1, k + 1 + n_keys) if is_unsure else range(k):
        if bundle.keys[unsigned(place), lane] <= limit:
            tag = bundle.key_bits[unsigned(place), lane] & N_TAGS - 1
            slot, total = unsigned(bundle.slots[unsigned(tag)]), 0.0
            panel = walk.panels[slot // unsigned(LANES)]
            for column in range(len(bundle.points)):
                offset = bundle.points[column, lane] - panel[column, slot % unsigned(LANES)]
                total += term(walk.space, offset, walk.space.caps[column])
            bundle.found[unsigned(n_chosen)] = total
            bundle.chosen[unsigned(n_chosen)] = walk.part.slots[slot]
            n_chosen += 1
    begin(search, query)
    admit(
        search, query, walk.part.duplicates, bundle.found[:n_chosen], bundle.chosen, bundle.scratch
    )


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
            if n_keys < N_TAGS and bundle.limits[lane] < _CEILING / 2:
                _settle(walk, search, bundle, lane, unsigned(query), n_keys)
            elif not walk_alone(walk, search, members[lane : lane + 1], homes):
                return first + lane
    return len(order)
