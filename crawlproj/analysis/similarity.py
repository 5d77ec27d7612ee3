"""Groups alike MinHashes without comparing all pairs, and without being misled by a template.

The hashes are sorted by one choice of slots after another, and only neighbours are compared.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from crawlproj.analysis.arrays import Array
from crawlproj.analysis.measures import matrix_of_pairs
from crawlproj.web.minhash import SLOTS

_NEAR_OVERALL = 0.93
_NEAR_WITHOUT_TEMPLATE = 0.65
# A slot's value is a template's when this many pages have it: far more than chance gives a byte.
_TEMPLATE_PAGES = 8
_TEMPLATE_SHARE = 0.02
_ORDERS = 32
_PAIRS_AT_ONCE = 50_000
_SLOTS = np.arange(SLOTS)


def near_groups(hashes: Array) -> Array:
    """A label for each row of slots, shared by those that a chain of near ones joins."""
    counts = np.array([np.bincount(column, minlength=256) for column in hashes.T])
    is_template = counts >= max(_TEMPLATE_PAGES, _TEMPLATE_SHARE * len(hashes))
    labels = np.arange(len(hashes))
    choices = np.random.default_rng(0)
    for _ in range(_ORDERS):
        keys = hashes.take(choices.choice(SLOTS, 8, replace=False), axis=1).view(">u8").ravel()
        order = np.argsort(keys)
        starts = keys[order] >> np.uint64(32)
        places = np.flatnonzero((starts[1:] == starts[:-1]) & (np.diff(labels[order]) != 0))
        for first in range(0, len(places), _PAIRS_AT_ONCE):
            some = places[first : first + _PAIRS_AT_ONCE]
            left, right = order[some], order[some + 1]
            if (near := _are_near(hashes[left], hashes[right], is_template)).any():
                joins = matrix_of_pairs(len(hashes), labels[left[near]], labels[right[near]])
                labels = connected_components(joins, directed=False)[1][labels]
    return labels


def _are_near(left: Array, right: Array, is_template: Array) -> Array:
    agree = left == right
    shared = agree.sum(axis=1)
    own = (agree & ~is_template[_SLOTS, left]).sum(axis=1)
    # Very many copies of one text look like a template, so a close match needs nothing of its own.
    near: Array = shared >= _NEAR_OVERALL * SLOTS
    near |= own >= _NEAR_WITHOUT_TEMPLATE * (own + SLOTS - shared)
    return near
