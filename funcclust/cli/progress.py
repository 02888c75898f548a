"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_LOG_SECONDS = 10


@contextmanager
def progress(description: str, total: int | None = None, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the number of steps done."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(description, total=total, completed=done)
            yield lambda steps: bar.update(task, completed=steps)
        return
    began, shown, first = time.monotonic(), 0.0, done

    def log(steps: int) -> None:
        nonlocal began, shown, first, done
        now = time.monotonic()
        if steps <= done:  # Another pass has begun.
            began, first = now, steps
        done = steps
        if total and steps > first and now - shown >= _LOG_SECONDS:
            left = timedelta(seconds=round((now - began) * (total - steps) / (steps - first)))
            print(f"{description}: {steps / total:.0%}, {left} remaining", file=sys.stderr, flush=True)
            shown = now

    yield log
