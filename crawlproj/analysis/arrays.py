"""The forms that the arrays of an analysis share. Using them needs NumPy, but not SciPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NODE = np.dtype("<i4")
NOT_APPLICABLE = -1  # in an array of figures; null in `pages` and in answers
