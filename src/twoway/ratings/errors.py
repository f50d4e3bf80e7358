"""Faults in input, which carry their rows and the options that would settle them."""

from collections.abc import Callable, Mapping
from typing import Any

Options = Mapping[str, Any]  # `...` stands for a value that only the user knows


def as_keywords(options: Options) -> str:
    return ", ".join(f"{name}={'' if v is ... else repr(v)}" for name, v in options.items())


class InputError(ValueError):
    """A cause, the rows from 0 in which it lies, and for each purpose the options that serve it.

    >>> print(InputError("it is unclear.", 0, advice={"if it has names": {"header": True}}))
    Row 1: it is unclear. Pass header=True if it has names.
    """

    def __init__(
        self, cause: str, *rows: int, advice: Mapping[str, Options] | None = None, unit: str = "row"
    ) -> None:
        super().__init__(cause)
        self.cause, self.rows, self.advice, self.unit = cause, rows, dict(advice or {}), unit
        self.file: Any = None

    def moved(self, origin: Any) -> "InputError":
        """The same fault, in the table of which these rows were `origin`."""
        self.rows = tuple(dict.fromkeys(int(origin[row]) for row in self.rows))
        return self

    def describe(self, spell: Callable[[Options], str] = as_keywords) -> str:
        """The message, with its options written as `spell` writes them."""
        text = self.cause
        if self.rows:
            numbers = " and ".join(str(row + 1) for row in self.rows)
            text = f"{self.unit}{'s' * (len(self.rows) > 1)} {numbers}: {text}"
        if self.advice:
            ways = (f"{spell(options)} {purpose}" for purpose, options in self.advice.items())
            text += f" Pass {', or '.join(ways)}."
        return f"{self.file}: {text}" if self.file else text[:1].upper() + text[1:]

    def __str__(self) -> str:
        return self.describe()


def listing(values: Any, most: int = 8) -> str:
    """The first few values, quoted."""
    return ", ".join(map(repr, list(values[:most]))) + ", ..." * (len(values) > most)


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
