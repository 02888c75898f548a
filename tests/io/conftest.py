import pytest


@pytest.fixture
def write(tmp_path):
    """Write text to a file below the test's folder, and return its path."""

    def write(name, text, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.fixture
def write_run(write):
    """Write a run whose variables are straight lines: ``level + t``, ``level + 2 t`` and so on."""

    def write_run(name, level=0.0, times=range(6), header="time,P,T"):
        slopes = range(1, header.count(",") + 1)
        rows = [",".join(map(str, [t, *(level + slope * t for slope in slopes)])) for t in times]
        return write(name, "\n".join([header, *rows]) + "\n")

    return write_run
