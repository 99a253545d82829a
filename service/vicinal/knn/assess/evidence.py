"""What a row's neighbors say about its class, in a size that does not grow with the classes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vicinal.knn.assess.split import Split
from vicinal.knn.compiled import Cube, IntMatrix, Ints, Matrix
from vicinal.knn.progress import Progress
from vicinal.knn.search import Neighbors

NO_CLASS = -1
N_NEIGHBORS = 32
N_SHOWN = 5
_N_CANDIDATES = 6

# Weights fall from the nearest neighbor on at these rates: over the span from the nearest to the
# farthest, and over the whole radius. In many columns that span is a small part of the radius.
_SPAN_RATES = (0.0, 3.0)
_RADIUS_RATES = (5.0, 20.0)
N_VOTES = len(_SPAN_RATES) + len(_RADIUS_RATES)


@dataclass(frozen=True)
class Evidence:
    """Each row's candidates are its own label and then the nearest other classes, or NO_CLASS."""

    n_classes: int
    candidates: IntMatrix  # (n_rows, n_candidates)
    shares: NDArray[np.float32]  # (n_rows, n_candidates, N_VOTES), of votes from wide to narrow

    def __len__(self) -> int:
        return len(self.candidates)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(self.n_classes, self.candidates[rows], self.shares[rows])

    @property
    def labels(self) -> Ints:
        return self.candidates[:, 0]

    @property
    def disagreement(self) -> NDArray[np.float32]:
        """(n_rows, N_VOTES): the share of each vote that goes to other labels."""
        return np.maximum(1 - self.shares[:, 0], 0)


def gather_evidence(split: Split, progress: Progress) -> tuple[Evidence, IntMatrix, Neighbors]:
    """The evidence on each test row, the rows that gave it, and the nearest few of those."""
    training, k = split.training, min(N_NEIGHBORS, split.max_k)
    shape = (len(split), min(_N_CANDIDATES, training.n_classes))
    candidates, shares = np.empty(shape, np.int32), np.empty((*shape, N_VOTES), np.float32)
    indices = np.empty((len(split), k), np.int32)
    distances = np.empty((len(split), min(N_SHOWN, k)))
    for batch, neighbors, _ in split.search(k, progress):
        indices[batch], distances[batch] = neighbors.indices, neighbors.distances[:, :N_SHOWN]
        voters = training.labels[neighbors.indices]
        candidates[batch] = _candidates(split.truth[batch], voters, candidates.shape[1])
        ballots = candidates[batch, :, None] == voters[:, None, :]
        weights = _weights(training.space.true_distance(neighbors.distances))
        shares[batch] = ballots.astype(np.float32) @ weights.astype(np.float32).swapaxes(1, 2)
    nearest = Neighbors(indices[:, :N_SHOWN].copy(), distances)
    return Evidence(training.n_classes, candidates, shares), indices, nearest


def _candidates(own: Ints, voters: IntMatrix, n_candidates: int) -> IntMatrix:
    rows, unseen, found = np.arange(len(own)), np.ones(voters.shape, bool), [own]
    while len(found) < n_candidates:
        unseen &= voters != found[-1][:, None]
        rank = unseen.argmax(axis=1)
        found.append(np.where(unseen[rows, rank], voters[rows, rank], NO_CLASS))
    return np.stack(found, axis=1)


def _weights(distances: Matrix) -> Cube:
    """(n_rows, N_VOTES, k). Each vote adds up to 1, and none depends on the unit of distance."""
    excess = distances - distances[:, :1]
    exponents = []
    for reach, rates in ((excess[:, -1:], _SPAN_RATES), (distances[:, -1:], _RADIUS_RATES)):
        relative = excess / np.where(reach > 0, reach, 1.0)
        exponents += [-rate * relative for rate in rates]
    weights: Cube = np.exp(np.stack(exponents, axis=1))
    weights /= weights.sum(axis=2, keepdims=True)
    return weights
