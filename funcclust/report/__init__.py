"""One page that says what a clustering found, and how far to trust it."""

import os
from typing import Any

from funcclust.report.findings import Findings
from funcclust.report.page import notebook_html

__all__ = ["Findings", "notebook_html", "write"]


def write(model: Any, X: Any, path: str | os.PathLike[str], inputs: Any = None, **details: Any) -> Findings:
    """Write the report on the curves `X` as one HTML file, and return its findings.

    `inputs` and the other `details`, such as `grid`, are those of `Findings.gather`.
    """
    findings = Findings.gather(model, X, inputs=inputs, **details)
    findings.write_html(path)
    return findings
