"""A kernel runs whatever state its cache is in."""

import errno
import importlib.util
import os
import sys

import pytest
from numba.core import config


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """Return a function that defines the same kernel anew, as each process does."""
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    source = tmp_path / "doubling.py"
    source.write_text(
        "from funcclust.core.compiled.jit import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
    )

    def define():
        spec = importlib.util.spec_from_file_location("doubling", source)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "doubling", module)
        spec.loader.exec_module(module)
        return module.double

    return define


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_written_again(fresh_kernel, tmp_path, pattern, kept):
    fresh_kernel()(1)
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:kept])
    assert fresh_kernel()(21) == 42
    double = fresh_kernel()
    assert double(21) == 42
    assert sum(double.stats.cache_hits.values()) == 1


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_cache_that_cannot_be_written_is_done_without(fresh_kernel, monkeypatch, code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    double = fresh_kernel()
    monkeypatch.setattr(os, "replace", fail)
    assert double(21) == 42
