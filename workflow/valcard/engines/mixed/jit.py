"""Compiling the loops that NumPy's call overhead would dominate."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding

from valcard.engines.mixed import cache

# One folder per kind of CPU: the nodes of a cluster share a home and would race for one index.
_FOLDER = cache.directory(binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten())

INTEGER, FLAG, NUMBER = numba.int64, numba.boolean, numba.float64
VECTOR, MATRIX = numba.float64[::1], numba.float64[:, ::1]
TABLE, INDICES = numba.int64[:, ::1], numba.int32[:, ::1]


def kernel(*arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compiles a function for these argument types, or loads it from the user's cache.

    A kernel calls no kernel of another file, since Numba would not notice an edit there.
    """

    def compile_function(function: Callable[..., Any]) -> Any:
        _FOLDER.mkdir(parents=True, exist_ok=True)
        config: Any = numba.config
        previous, config.CACHE_DIR = config.CACHE_DIR, str(_FOLDER)
        try:
            return numba.njit(
                arguments, cache=True, fastmath={"reassoc", "contract"}, error_model="numpy"
            )(function)
        finally:
            config.CACHE_DIR = previous

    return compile_function
