"""What the name of a column says about its content."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from funcclust.io.notes import Remark, Topic

# The variable of a source that does not name it, such as a wide table.
UNNAMED_VARIABLE = "value"

_TIME = {"time", "temps", "zeit", "tiempo", "tempo", "tijd", "date", "datetime", "timestamp", "datum"}
_PERIODS = {"year", "month", "day", "hour", "minute", "second", "sec", "yr", "hr", "doy", "jday"}
_SHORT_PERIODS = {"yr": "year", "mon": "month", "mo": "month", "hr": "hour", "jday": "doy"}
_STEPS = {
    "step", "timestep", "nstep", "iter", "iteration", "cycle", "increment", "frame", "counter", "epoch",
    "horizon",
}  # fmt: skip
_ROW_NUMBERS = {"index", "idx", "row", "unnamed"}
_COSTS = {"cpu", "wall", "clock", "execution", "delta", "step"}
# The computer's time may be qualified in any way, but "step" also starts the names of results.
_COST = re.compile(r"(?:cpu|wall|clock|execution).*|(?:step|delta)(?:size|length|dt)?(?:m?s|sec\w*|min|h)?")
_RUNS = {
    "run", "case", "real", "realization", "realisation", "member", "sim", "simulation", "sample", "id",
    "curve", "trial", "replicate", "rep", "experiment", "prefix", "job", "name", "series", "trajectory",
    "runid", "caseid", "file", "filename", "scenario", "design", "variant", "config", "configuration",
}  # fmt: skip
# Headings of columns that describe a run. They are never themselves the name of one.
_DESCRIPTIONS = {
    "model", "region", "country", "site", "station", "sensor", "location", "label", "class", "group", "type",
    "category", "policy", "treatment", "variable", "unit", "parameter", "code", "key",
}  # fmt: skip
_QUANTITIES = re.compile(
    r"^(temp|press|dens|vel|speed|accel|vol|mass|force|flow|flux|power|current|heat|stress|strain|conc"
    r"|angle|torque|level|height|depth)|(eng|energy)$"
)
_AXES = {"freq", "frequency", "wavelength", "wavenumber", "depth", "distance", "position", "age", "lag"}
_STATISTICS = {"mean", "average", "avg", "median", "std", "stdev", "sd", "dev", "min", "max", "total"}
_FILLERS = {"no", "nr", "num", "number", "n", "of"}
_INPUTS = re.compile(r"(h|hyper)?param\w*|inp|inputs?|conf(ig\w*)?|cfg|settings|design|args|var(iable)?s|nml")
_INPUT_SUFFIXES = {".in", ".ini", ".deck", ".mdp", ".prm"}
RESULTS = re.compile(
    r"results?|out(puts?)?|responses?|summary|metrics?|objectives?|scores?|qois?|stat(s|us|istics)|timings?|log"
)
_DERIVED = {"final", "best", "fit", "fitted", "optimal", "estimated", "calibrated"}
_SYMBOL = (
    r"(?:[GMkhcdmuµμnp]?(?:m|s|g|K|Pa|bar|W|J|N|V|A|Hz|L|l|mol|eV|Wh|Sv|Bq|rad)|%|°\s?[CFK]?|deg\s?[CFK]?|[CF]"
    r"|h|d|(?i:sec|min|hr|hour|second|day|yr|year|kelvin|psi[ag]?|atm|ft|in|lb[mf]?|rpm|ppm|pcm|dB|btu|bbl"
    r"|sm3|stb|unit)s?)(?:\^|\*\*)?-?[\d²³]?"
)
_UNIT = re.compile(rf"-+|(?:1/)?{_SYMBOL}(?:[ ./*·]\(?{_SYMBOL}\)?)*")


@lru_cache(maxsize=1 << 12)
def words(name: str) -> list[str]:
    """Return the lower-case words of a name, in the singular, without digits."""
    found = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return [
        word[:-1] if word.endswith("s") and word[:-1] in _PERIODS | _STEPS | _TIME else word for word in found
    ]


def time_rank(name: str) -> int:
    """Return how plainly a name means the time: 4 for "Time", down to 0 for not at all."""
    parts = words(name)
    if not parts or _COSTS.intersection(parts):
        return 0
    if len(parts) == 1 and parts[0] in _TIME:
        return 4
    if name == "t" or _TIME.intersection(parts) or re.fullmatch(r"t[_ /](s|ms|sec|min|h|d)", name):
        return 3
    return 2 if len(parts) == 1 and parts[0] in _PERIODS else 0


@lru_cache(maxsize=8)
def calendar_columns(names: tuple[str, ...]) -> dict[str, int]:
    """Return the positions of "year", "month" and the finer parts of a date that is spread over columns."""
    lower = [_SHORT_PERIODS.get(name, name) for name in map(str.casefold, names)]
    days = ["month", "day"] if "month" in lower else ["doy"]
    units = list(takewhile(lower.__contains__, ("year", *days, "hour", "minute", "second")))
    return {unit: lower.index(unit) for unit in [*units, "doy"] if unit in lower} if len(units) > 1 else {}


def is_counter(name: str) -> bool:
    """Tell whether a name means a count of steps or rows."""
    parts = set(words(name)) - _FILLERS - {"time", "inner", "outer"}
    return parts <= _STEPS | _ROW_NUMBERS if parts else name in {"No", "No.", "no", "Nr", "nr", "#"}


def is_solver_clock(name: str) -> bool:
    """Tell whether a name means the solver's step size or running time."""
    joined = "".join(words(name))
    timed = "time" in joined and bool(_COST.fullmatch(joined.replace("time", ""))) and not is_counter(name)
    return (
        (timed and not quantities(name))
        or name in {"dt", "deltaT"}
        or joined in ("stepsize", "runtime", "usedtime")
    )


def is_run_key(name: str) -> bool:
    """Tell whether a name means the identity of a run."""
    parts = set(words(name)) - _FILLERS
    return bool(parts & _RUNS) and (parts <= _RUNS | _ROW_NUMBERS or words(name)[-1] == "id")


def is_axis_name(name: str) -> bool:
    """Tell whether a name means something other than the time along which curves often run."""
    return name == "x" or is_counter(name) or bool(_AXES.intersection(words(name)))


def is_heading(name: str) -> bool:
    """Tell whether a word in a column of names heads that column."""
    known = is_run_key(name) or time_rank(name) or _DESCRIPTIONS.intersection(words(name)[-1:])
    return bool(known) and not re.search(r"\d", name)


def quantities(name: str) -> frozenset[str]:
    """Return the physical quantities that a name mentions. Two that differ cannot be in one unit."""
    return frozenset(found[1] or "energy" for word in words(name) if (found := _QUANTITIES.search(word)))


def is_statistic(name: str) -> bool:
    """Tell whether a name means a summary over runs, which people add beside them."""
    return bool(words(name)) and set(words(name)) <= _STATISTICS


def says_inputs(name: str) -> bool | None:
    """Tell whether a name means inputs or results. Return None if it means both or neither."""
    inputs = any(map(_INPUTS.fullmatch, words(name))) or not _INPUT_SUFFIXES.isdisjoint(
        Path(name.lower()).suffixes
    )
    results = any(map(RESULTS.fullmatch, words(name)))
    return None if inputs == results or (inputs and _DERIVED.intersection(words(name))) else inputs


def is_unit(text: str) -> bool:
    return bool(re.fullmatch(r"\(.*\)|\[.*\]", text) or _UNIT.fullmatch(text))


def placeholder(position: int) -> str:
    """Return the name of a column that has none."""
    return f"column {position + 1}"


def is_placeholder(name: str) -> bool:
    return bool(re.fullmatch(rf"column \d+|{UNNAMED_VARIABLE}(_\d+)?", name))


def is_anonymous(name: str) -> bool:
    """Tell whether a name says where a column is, but not what it holds."""
    return is_placeholder(name) or bool(re.fullmatch(r"(?i)(probe ?)?\d+(_\w)?", name))


def qualified(label: str, name: str, among: Sequence[str]) -> str:
    """Return the name of a variable with the label of its file in front, or alone if that says all."""
    return label if len(among) == 1 and is_anonymous(name) else f"{label} {name}"


def unnamed_variables(count: int) -> tuple[str, ...]:
    if count == 1:
        return (UNNAMED_VARIABLE,)
    return tuple(f"{UNNAMED_VARIABLE}_{number + 1}" for number in range(count))


def loosely(name: str) -> str:
    """Return a name without what people vary in typing it: letter case, spaces and underscores."""
    return name.casefold().replace(" ", "").replace("_", "")


def find_name(name: str, names: Sequence[str]) -> int | None:
    """Return the position of a name. Its spelling or unit may differ, if only one name then matches."""
    if name in names:
        return names.index(name)
    for spelling in (name, re.sub(r"\s*[(\[].*[)\]]$", "", name)):
        matches = [i for i, other in enumerate(names) if loosely(other) == loosely(spelling)]
        if len(matches) == 1:
            return matches[0]
    return None


def made_unique(names: Sequence[str]) -> list[str]:
    """Number the repeats of a name.

    >>> made_unique(["a", "b", "a", "a_2"])
    ['a', 'b', 'a_3', 'a_2']
    """
    taken, unique = set(names), []
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}_{seen[name]}" in taken:
                seen[name] += 1
            name = f"{name}_{seen[name]}"
            taken.add(name)
        unique.append(name)
    return unique


def near_twins(names: Iterable[str]) -> list[Remark]:
    """Warn of pairs of names that may be one name typed in two ways, such as "base" and "Base."."""
    seen, remarks = dict[str, str](), []
    for name in names:
        plain = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
        if (first := seen.setdefault(plain, name)) != name:
            told = "Warning: names that differ only in spelling were taken for different runs"
            remarks.append(Remark(told, f"{first!r} and {name!r}", Topic.WARNING))
    return remarks


def printable(text: str) -> str:
    """Return text from a file without the control codes that a terminal would act on."""
    return "".join(sign if sign.isprintable() else "?" for sign in text)


def natural_key(name: str) -> list[str | int]:
    """Return a sort key that puts run_2 before run_10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,100})", name))]
