"""One way to compile a kernel, and the random numbers that kernels draw."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache

from funcclust.arrays import Array, Seed

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would make NaN tests false. These two flags are enough to vectorise sums.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_FELT_SECONDS = 2.0
_FOLDER_DIGEST = zlib.crc32(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
)


class _Notice(event.TimingListener):  # type: ignore[misc]
    """Explains the pause of a first run, once it has lasted long enough to be felt."""

    told = False

    def on_start(self, started: Any) -> None:
        super().on_start(started)
        is_ours = started.data["dispatcher"].py_func.__module__.startswith("funcclust.")
        if is_ours and not self.told and self.done and self.duration > _FELT_SECONDS:
            self.told = True
            logging.getLogger("funcclust").warning(
                "funcclust is compiling kernels for this machine. That takes seconds, and they are then kept."
            )


_NOTICE = _Notice()
event.register("numba:compile", _NOTICE)


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """A cache whose failures never stop a kernel. A damaged pickle can raise any exception."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()  # This leaves an empty index, to which the kernel can be saved again.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            # numba writes the index first, which may now point to the code of an older kernel.
            with suppress(OSError):
                self.flush()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL and is cached on disk."""
    # numba files its cache by name, and notices changes only in the kernel's own file. Without this,
    # kernels built on an older version of this folder would survive an upgrade.
    function.__qualname__ += f"_{_FOLDER_DIGEST:08x}"
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No cache folder can be written.
        dispatcher._cache = _OptionalCache(function)  # cache=True does this with numba's own class.
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. Without a Python wrapper it compiles sooner."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def pasted(function: Function) -> Function:
    """Compile a function anew at each call in a kernel, so that constant arguments remove its branches."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def frozen(array: Array) -> Array:
    """Return a read-only, C-ordered float view: each other kind of array would compile a kernel anew."""
    dtype = np.float32 if array.dtype == np.float32 else np.float64
    view = np.require(array, dtype, ["C", "A", "E"]).view()
    view.flags.writeable = False
    return view


def generator(seed: Seed) -> np.random.Generator:
    """Return a NumPy generator for any kind of `random_state`."""
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31, size=4))
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise ValueError(f"random_state is {seed!r}. Give None, an integer from 0 or a Generator.") from error


def counter(rng: np.random.Generator) -> Array:
    """Return a fresh state for `uniform`."""
    return rng.integers(2**64, size=1, dtype=np.uint64)


@inner
def uniform(state: Array) -> float:
    """Draw from [0, 1) with SplitMix64, whose whole state is one integer."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53
