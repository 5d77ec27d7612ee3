"""A 64-bit SimHash of a page's text: alike texts differ in few bits."""

import numpy as np

_LEAST_FEATURES = 20
_MIX = [np.uint64(odd) for odd in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)]
_HALF = np.uint64(32)
_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.int64)
_LANES = np.arange(8, dtype=np.uint16) * 256


def simhash(text: bytes) -> int | None:
    """A feature is the 16 bytes from the start of a word on. None for very little text."""
    if len(text) < 32:
        return None
    letters = np.frombuffer(text, np.uint8, len(text) - 16) > 32
    starts = np.flatnonzero(letters[1:] > letters[:-1]) + 1
    windows: np.ndarray = np.ndarray((len(text) - 7,), "<u8", text, strides=(1,))
    features = windows[starts] * _MIX[0]
    features = (features ^ (features >> _HALF) ^ windows[starts + 8]) * _MIX[1]
    features = (features ^ (features >> _HALF)) * _MIX[2]
    features ^= features >> _HALF
    if len(features) < _LEAST_FEATURES:
        return None
    # How often each byte value stands in each of the eight places gives every bit's votes.
    counts = np.bincount((features.view(np.uint8).reshape(-1, 8) + _LANES).ravel(), minlength=2048)
    votes = counts.reshape(8, 256) @ _BITS_OF_BYTE
    return int.from_bytes(np.packbits(2 * votes > len(features)).tobytes(), signed=True)
