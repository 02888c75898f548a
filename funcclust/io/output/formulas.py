"""In a CSV file, an apostrophe keeps a spreadsheet from running text as a formula. Reading takes it off."""

import re

# Text that only looks protected is protected too, so that reading gives back exactly what was written.
FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
PROTECTED = f"^'({FORMULA})"
_PROTECTED = re.compile(PROTECTED, re.ASCII)


def unprotected(text: str) -> str:
    """Return a name or a cell as it was before it was protected.

    Examples
    --------
    >>> unprotected("'-dH"), unprotected("'t Hooft")
    ('-dH', "'t Hooft")
    """
    return text[1:] if _PROTECTED.match(text) else text
