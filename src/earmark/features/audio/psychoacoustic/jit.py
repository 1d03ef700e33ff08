"""Compiling a loop with Numba when it is first called, so that listing the feature's columns does not load Numba."""

from collections.abc import Callable
from functools import cache, wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def jit(loop: Callable[P, T]) -> Callable[P, T]:
    """Like `numba.njit(cache=True)`, for a function that only Python calls."""

    @cache
    def compiled() -> Callable[P, T]:
        import numba

        return numba.njit(cache=True)(loop)

    @wraps(loop)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return compiled()(*args, **kwargs)

    return call
