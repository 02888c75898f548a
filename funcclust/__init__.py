"""Cluster curves, quickly and with error bars. `__init__.pyi` lists the public names."""

from importlib import import_module
from typing import Any

import lazy_loader

# Names load on first use: numba, xarray and scikit-learn take over a second to import.
_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    return import_module("importlib.metadata").version(__name__) if name == "__version__" else _public(name)
