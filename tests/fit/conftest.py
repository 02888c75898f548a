import pytest


@pytest.fixture(scope="module")
def _no_figures():
    """Drawing takes most of a small command's time, and what is drawn does not matter here."""
    with pytest.MonkeyPatch.context() as patch:
        for method in ("write_picture", "write_html"):
            patch.setattr(f"funcclust.report.Findings.{method}", lambda _, path: path.touch())
        yield
