"""One campaign has one decimal mark. A file whose numbers do not show it takes that of the others."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from funcclust.io.batch import spread
from funcclust.io.failures import READ_ERRORS
from funcclust.io.options import ReadOptions
from funcclust.io.tables.cells import likely_mark
from funcclust.io.tables.form import TextForm
from funcclust.io.tables.pieces import first_bytes
from funcclust.io.tables.text import decode_text, head_form

_FILES_PROBED = 32
_DOUBTFUL = re.compile(rb'(?<![\d.,])[1-9]\d{0,2}(?:,\d{3}["\s;|]|\.\d{3}[;\r\n])')


def usual_decimal(paths: Sequence[Path], options: ReadOptions) -> str | None:
    """The decimal mark of the campaign, or None if no file needs to be told."""
    if len(paths) < 2 or options.decimal or options.reader:
        return None
    heads = []
    for i in spread(len(paths), _FILES_PROBED):
        with suppress(*READ_ERRORS):
            heads.append(first_bytes(paths[i]))
    # Points part thousands only where semicolons part the cells.
    if not any(
        _DOUBTFUL.search(head) and (b";" in head or b"." not in head or b'"' in head) for head in heads
    ):
        return None
    forms: list[TextForm] = []
    for head in heads:
        with suppress(*READ_ERRORS):
            forms.append(head_form(decode_text(head.rpartition(b"\n")[0], options.encoding), options))
    unmarked = [form for form in forms if re.search("[.,]", "".join(map("".join, form.unmarked)))]
    if not unmarked:
        return None
    delimiter = unmarked[0].dialect.delimiter
    alike = [form for form in forms if form.dialect.delimiter == delimiter]
    if shown := Counter(form.decimal for form in alike if not form.unmarked):
        return shown.most_common(1)[0][0]
    columns = zip_longest(*(form.unmarked for form in alike), fillvalue=())
    return likely_mark((sum(cells, ()) for cells in columns), delimiter)
