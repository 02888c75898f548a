"""One page that says what a clustering found, and how far to trust it."""

import os
from typing import Any

from funcclust.report.findings import Findings

__all__ = ["Findings", "write"]


def write(model: Any, X: Any, path: str | os.PathLike[str], inputs: Any = None, **details: Any) -> Findings:
    """Write the report on the curves `X` as one HTML file, and return its findings.

    `inputs` is a table of the runs' inputs, or its path. The other `details` go to `Findings.gather`. They
    include `grid`, the id column `run`, a `title`, the result of `funcclust.exceedance` as `limits`, and a
    fitted `surrogate`.
    """
    findings = Findings.gather(model, X, inputs=inputs, **details)
    findings.write_html(path)
    return findings
