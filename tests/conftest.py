import gc
from pathlib import Path

import pytest

# As in the command, the collector would otherwise spend a tenth of the time walking the libraries' objects.
gc.set_threshold(200_000)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are absent")
    return folder
