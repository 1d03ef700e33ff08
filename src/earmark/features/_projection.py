"""A bag of words as a short vector that needs no vocabulary, and holds none."""

import hashlib
from collections.abc import Mapping

import numpy as np

from earmark._util.types import Floats


def project(weights: Mapping[str, float], dimensions: int) -> Floats:
    """Return the weighted sum of the words' random sign vectors (Achlioptas 2003), scaled to length 1.

    A word's signs are the bits of its hash. Angles between bags are kept to about `dimensions ** -0.5`.
    """
    words = sorted(weights)
    hashes = b"".join(hashlib.shake_128(word.encode(errors="replace")).digest(dimensions // 8) for word in words)
    bits = np.unpackbits(np.frombuffer(hashes, np.uint8)).reshape(len(words), dimensions)
    vector = np.array([weights[word] for word in words], dtype=np.float32) @ (bits - np.float32(0.5))
    return vector / np.linalg.norm(vector)
