"""A MinHash of a text: two agree in about the share of their slots that the texts' phrases do."""

from base64 import b64encode

import numpy as np

SLOTS = 128
_LEAST_FEATURES = 20
_MIX = [np.uint64(odd) for odd in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)]
_HALF = np.uint64(32)
_SLOT_STARTS = np.arange(SLOTS, dtype=np.uint64) * np.uint64(2**64 // SLOTS)


def measure(text: bytes) -> tuple[int, str | None]:
    """The number of words in a UTF-8 text, and its MinHash: both begin with where words start."""
    codes = np.frombuffer(b" " + text, np.uint8)
    letters = codes > 32
    starts = np.flatnonzero(letters[1:] > letters[:-1])
    words = len(starts)
    if not text.isascii():  # Chinese and Japanese have no spaces, so each character counts
        unspaced = (codes - np.uint8(0xE3)) <= 0xE9 - 0xE3
        words += int(np.count_nonzero(unspaced[1:] & letters[:-1]))
    return words, _minhash(text, starts[: starts.searchsorted(len(text) - 16)])


def without_spaces(text: bytes) -> bytes:
    """Faster than any method of `bytes`, which counts since this runs for each page."""
    codes = np.frombuffer(text, np.uint8)
    return codes.compress(codes > 32).tobytes()


def _minhash(text: bytes, starts: np.ndarray) -> str | None:
    """A byte a slot, in Base64. None for very little text."""
    if len(starts) < _LEAST_FEATURES:
        return None
    # A feature is the 16 bytes from the start of a word on.
    windows: np.ndarray = np.ndarray((len(text) - 15,), "V16", text, strides=(1,))
    halves = windows[starts].view("<u8")
    features = halves[::2] * _MIX[0]
    features ^= features >> _HALF
    features ^= halves[1::2]
    for mix in _MIX[1:]:
        features *= mix
        features ^= features >> _HALF
    # One hash serves all slots: each takes the least feature from its own start on.
    features.sort()
    least = features.take(features.searchsorted(_SLOT_STARTS), mode="wrap")
    return b64encode(least.astype(np.uint8).tobytes()).decode()
