"""A thread pool for kernels, with BLAS held to one thread so that the two do not compete."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def count_threads(n_jobs: int | None) -> int:
    """Return the number of threads for `n_jobs`: None or -1 is every usable core, -2 all but one."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs is {n_jobs!r}. Give a number of threads, or None for all cores.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cores if n_jobs is None else int(n_jobs) if n_jobs > 0 else max(1, cores + 1 + n_jobs)


class Threads:
    """Maps work over threads inside a ``with`` block. Results never depend on the number of threads."""

    # The BLAS limit is process-wide: the first pool to open sets it, and the last to close lifts it.
    _lock = threading.Lock()
    _open = 0
    _limit: Any = None

    def __init__(self, n_jobs: int | None = 1) -> None:
        self.count = count_threads(n_jobs)
        self._pool = ThreadPoolExecutor(self.count)

    def __reduce__(self) -> tuple[type, tuple[int]]:
        """Let work for a Dask worker refer to `SERIAL`. The pool itself cannot be pickled."""
        return Threads, (self.count,)

    def __enter__(self) -> "Threads":
        with Threads._lock:
            if not Threads._open:
                Threads._limit = _blas().limit(limits=1)
            Threads._open += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        with Threads._lock:
            Threads._open -= 1
            if not Threads._open:
                Threads._limit.restore_original_limits()

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Return the results in order."""
        if self.count == 1 or len(items) < 2:
            return [work(item) for item in items]
        # Each thread, the caller too, takes items until none is left. Handing results over one by
        # one would cost a wake-up each, which is longer than many kernels run.
        queue, results = iter(list(enumerate(items))), {}

        def drain() -> None:
            try:
                for index, item in queue:
                    results[index] = work(item)
            finally:
                deque(queue, 0)  # After an error or an interrupt, the others stop too.

        helpers = [self._pool.submit(drain) for _ in range(min(self.count, len(items)) - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return [results[index] for index in range(len(items))]

    def stream(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield the results in order, holding only about one item a thread."""
        if self.count == 1 or (isinstance(items, Sequence) and len(items) < 2):
            yield from map(work, items)
            return
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(self._pool.submit(work, item))
            if len(running) > self.count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


SERIAL = Threads(1)
