"""Each kind of claim against known truth. The tests run small versions of the same trials."""


def main() -> None:
    from benchmarks.calibration import drift, explanations, intervals, outliers

    for study in (outliers, drift, explanations, intervals):
        study.main()
