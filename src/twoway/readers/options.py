"""What a caller may say of a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from twoway.checks import check_choice, check_count
from twoway.ratings.errors import InputError, as_keywords


@dataclass(frozen=True)
class Options:
    """The keywords of `read_ratings`. None leaves a thing to the rules."""

    user: Any = None
    item: Any = None
    rating: Any = None
    time: Any = None
    columns: Any = None
    ignore: Any = None
    layout: str | None = None
    rows: str | None = None
    header: int | None = None
    comments: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    members: Any = None
    codes: Mapping[Any, Any] | None = None
    missing: Any = None
    threshold: float | None = None
    positive: Any = None
    order: Any = None
    duplicates: str | None = None

    def __post_init__(self) -> None:
        check_choice("layout", self.layout, ("long", "wide", None))
        check_choice("duplicates", self.duplicates, ("error", "last", "keep", None))
        check_choice("rows", self.rows, ("users", "items", None))
        if not isinstance(self.header, bool | None):
            check_count("header", self.header, 0, 20)

    def given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def refuse(self, what: str, *names: str) -> None:
        """An option that would be ignored is an error."""
        if given := self.given(*names):
            raise InapplicableError(what, dict.fromkeys(given, ...))


class InapplicableError(InputError):
    def __init__(self, what: str, options: Mapping[str, Any] | None = None) -> None:
        super().__init__(what)
        self.options = options or {}

    def describe(self, spell: Any = as_keywords) -> str:
        return f"{self.file}: {spell(self.options)} does not apply to {self.cause}. Leave it out."


TEXT = "header", "comments", "separator"
SCALE = "threshold", "positive", "duplicates", "time"
LONG, WIDE = ("item", "rating"), ("columns", "ignore", "rows")
