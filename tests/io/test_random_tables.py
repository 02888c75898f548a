"""Whatever a table looks like, the result is the campaign or a question whose answer gives it."""

from collections import Counter

import pytest
from random_tables import LAYOUTS, judge, write_campaign


def verdicts(folder, layout, count, **settings):
    seeds = range(LAYOUTS.index(layout), count * len(LAYOUTS), len(LAYOUTS))
    for seed in seeds:
        (folder / str(seed)).mkdir()
    return {seed: judge(write_campaign(folder / str(seed), seed, **settings)) for seed in seeds}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_campaign_of_any_size_is_read_or_asked_about(tmp_path, layout):
    found = verdicts(tmp_path, layout, 40)

    assert {seed: verdict for seed, verdict in found.items() if verdict not in ("right", "asked")} == {}


def test_campaigns_of_eight_runs_and_points_seldom_need_a_question(tmp_path):
    found = Counter(v for layout in LAYOUTS for v in verdicts(tmp_path, layout, 20, smallest=8).values())

    assert set(found) <= {"right", "asked"}
    assert found["right"] >= 0.95 * found.total()
