"""What the user, or a saved model, says about how to read."""

from collections.abc import Sequence
from dataclasses import dataclass

from funcclust.io.recipe import Recipe

LAYOUTS = ("rows", "columns", "long", "run")
Names = str | Sequence[str] | None


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of ``read``. They bind, whereas ``like`` gives way to a file of another shape."""

    time: str | None = None
    variables: tuple[str, ...] = ()
    run: tuple[str, ...] = ()
    layout: str | None = None
    stretch: bool = False
    dayfirst: bool | None = None
    like: Recipe | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise ValueError(f"Unknown layout {self.layout!r}. Choose from {', '.join(LAYOUTS)}.")

    @property
    def wanted(self) -> tuple[str, ...]:
        """The variables that are asked for, in either way."""
        return self.variables or (self.like.schema.variables if self.like else ())


def as_names(names: Names) -> tuple[str, ...]:
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(map(str, names)))
