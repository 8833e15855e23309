"""The one timer that the studies use."""

import time
from collections.abc import Callable
from typing import Any


def seconds(call: Callable[[], Any], budget: float = 0.0) -> float:
    """The quickest of as many calls as fit in `budget` seconds; there is at least one."""
    times: list[float] = []
    while not times or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)
