"""Groups SimHashes that differ in few bits, without comparing all pairs.

Cut into six blocks, two hashes that differ in at most three bits agree in three whole blocks. So
for each choice of three blocks, only the hashes that agree in those are compared.
"""

from itertools import combinations, pairwise

import numpy as np
from scipy.sparse.csgraph import connected_components

from crawlproj.analysis.measures import Array, matrix_of_pairs

NEAR_BITS = 3
_BLOCKS = [(1 << end) - (1 << start) for start, end in pairwise((0, 11, 22, 33, 44, 54, 64))]


def near_groups(simhashes: Array) -> Array:
    """A label for each hash, shared by those that a row of near hashes joins."""
    values, positions = np.unique(simhashes.view(np.uint64), return_inverse=True)
    labels = np.arange(len(values))
    for blocks in combinations(_BLOCKS, len(_BLOCKS) - NEAR_BITS):
        keys = values & np.uint64(sum(blocks))
        order = np.argsort(keys)
        keys = keys[order]
        places, gap = np.arange(len(values)), 0
        while len(places):
            gap += 1
            places = places[places + gap < len(values)]
            places = places[keys[places] == keys[places + gap]]
            left, right = order[places], order[places + gap]
            near = np.bitwise_count(values[left] ^ values[right]) <= NEAR_BITS
            near &= labels[left] != labels[right]
            if near.any():
                joins = matrix_of_pairs(len(values), labels[left[near]], labels[right[near]])
                labels = connected_components(joins, directed=False)[1][labels]
    return labels[positions]
