"""The threads that share one step of a sweep. The kernels release the GIL."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def in_threads(function: Callable[[int, int], object], cuts: list[int]) -> list:
    """Call function(first, last) between each two cuts, each call in a thread of its own."""
    if len(cuts) == 2:
        return [function(*cuts)]
    with ThreadPoolExecutor(len(cuts) - 1) as pool:
        return list(pool.map(function, cuts[:-1], cuts[1:]))
