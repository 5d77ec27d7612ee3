from itertools import combinations

import networkx
import numpy as np
import pytest

from crawlproj.analysis.similarity import near_groups
from crawlproj.web.minhash import SLOTS


@pytest.mark.parametrize("seed", range(5))
def test_near_groups_are_those_of_comparing_all_pairs(seed):
    chance = np.random.default_rng(seed)
    hashes = list(chance.integers(256, size=(100, SLOTS), dtype=np.uint8))
    for _ in range(140):
        hashes.append(hashes[chance.integers(len(hashes))].copy())
        changed = chance.choice(SLOTS, chance.choice([0, 3, 8, 90]), replace=False)
        hashes[-1][changed] ^= chance.integers(1, 256, len(changed), dtype=np.uint8)
    near = networkx.empty_graph(len(hashes))
    near.add_edges_from(
        (a, b) for a, b in combinations(near, 2) if (hashes[a] != hashes[b]).sum() <= 8
    )
    labels = near_groups(np.array(hashes))
    groups = [np.flatnonzero(labels == label).tolist() for label in set(labels)]
    assert sorted(groups) == sorted(map(sorted, networkx.connected_components(near)))
