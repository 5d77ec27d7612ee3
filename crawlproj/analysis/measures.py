"""Measures of a directed graph, given as a sparse matrix with a row of targets for each node."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from crawlproj.analysis.arrays import Array

DAMPING = 0.85
_RANK_TOLERANCE = 1e-9  # for the change of all ranks together in one step


def matrix(starts: Array, targets: Array, weights: Array | None = None) -> csr_array:
    size = len(starts) - 1
    weights = np.ones(len(targets), bool) if weights is None else weights
    return csr_array((weights, targets, starts), shape=(size, size))


def matrix_of_pairs(size: int, sources: Array, targets: Array) -> csr_array:
    return csr_array((np.ones(len(sources), bool), (sources, targets)), shape=(size, size))


def only_edges(starts: Array, targets: Array, kept: Array) -> csr_array:
    dropped_before = np.searchsorted(np.flatnonzero(~kept), starts)
    return matrix((starts - dropped_before).astype(np.int32), targets[kept])


def from_sources(graph: csr_array, values: Array) -> Array:
    """For each edge, the value of the node that it leaves."""
    return np.repeat(values, np.diff(graph.indptr))


def pagerank(graph: csr_array, members: Array) -> Array:
    """Ranks that sum to 1 over the members, which every edge must lie between.

    A node without edges shares its rank among all members.
    """
    if not members.any():
        return np.zeros(len(members))
    even = members / members.sum()
    share = DAMPING / np.maximum(np.diff(graph.indptr), 1)
    flow = matrix(graph.indptr, graph.indices, from_sources(graph, share)).T
    rank: Array = even
    while True:
        passed = flow @ rank
        previous, rank = rank, passed + (1 - passed.sum()) * even
        if np.abs(rank - previous).sum() < _RANK_TOLERANCE:
            return rank


def shortest_paths(graph: csr_array, origins: Array, costs: Array) -> tuple[Array, Array]:
    """Each node's distance from the nearest origin, and the node before it. Negative for none."""
    if not len(origins):
        return np.full(graph.shape[0], -1), np.full(graph.shape[0], -1)
    weighted = matrix(graph.indptr, graph.indices, costs.astype(float))
    distances, before, _ = dijkstra(
        weighted, indices=origins, min_only=True, return_predecessors=True
    )
    return np.where(np.isfinite(distances), distances, -1).astype(np.int64), before


def strong_components(graph: csr_array, members: Array) -> Array:
    """Each member's component, numbered from 0 for the largest."""
    if not members.any():
        return np.zeros(len(members), int)
    count, labels = connected_components(graph, connection="strong")
    largest_first = np.argsort(-np.bincount(labels[members], minlength=count), kind="stable")
    numbers: Array = np.argsort(largest_first)[labels]
    return numbers
