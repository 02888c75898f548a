"""Run the named sections, or all of them."""

import importlib
import os
import platform
import sys

SECTIONS = (
    "headline",
    "sizes",
    "features",
    "growth",
    "processes",
    "wide",
    "reading",
    "streams",
    "large",
    "studies",
    "calibration",
    "regimes",
    "methods",
    "surrogates",
    "questions",
    "page",
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"There is no section {unknown.pop()!r}. Choose among: {' '.join(SECTIONS)}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for section in sys.argv[1:] or SECTIONS:
        module = importlib.import_module(f"benchmarks.{section}")
        print(f"\n## {section}: {module.__doc__.splitlines()[0]}\n", flush=True)
        module.main()
