"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_LOG_SECONDS = 10


@contextmanager
def progress(description: str, total: int | None = None, done: int = 0) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the number of steps done."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(description, total=total, completed=done)
            yield lambda steps: bar.update(task, completed=steps)
        return
    began, shown = time.monotonic(), 0.0

    def log(steps: float) -> None:
        nonlocal shown
        if total and steps > done and (now := time.monotonic()) - shown >= _LOG_SECONDS:
            left = timedelta(seconds=round((now - began) * (total - steps) / (steps - done)))
            print(f"{description}: {steps / total:.0%}, {left} remaining", file=sys.stderr, flush=True)
            shown = now

    yield log


@contextmanager
def starting() -> Iterator[None]:
    """Show that the libraries load, and keep the collector from walking the objects that they make."""
    gc.disable()
    try:
        with progress("Starting"):
            yield
    finally:
        gc.freeze()
        gc.enable()
