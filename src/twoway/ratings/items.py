"""Which columns of a wide table are items. docs/data.md states the rules."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby, takewhile
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import comb

from twoway.ratings.columns import is_id_name, is_row_number, is_time, plain, position
from twoway.ratings.errors import InputError, listing
from twoway.ratings.ids import factorize
from twoway.ratings.scales import MAX_CLASSES, is_value, listed, spell, to_number, unrated_among

NO_ANSWER = 77, 88, 97, 98, 99, 998, 999, 9999, -8, -9, -88, -98, -99, -999  # as surveys code it
SUMMARY = re.compile(r"(grand)?totals?|sum|mean|median|average|avg|all")
PERSONAL = (
    r"age|gender|sex|(fe)?male|edu(c|cation)?|income|race|ethnic(ity)?|marital|religion|region"
    r"|employment|occupation|country|party|year|born|children|consent|cohort|wave|timing"
)
ABOUT = "you", "your", "group", "level", "status", "household", "study", "consent", "timing"
BOOKKEEPING = re.compile(
    rf"({PERSONAL})(group|code)?|state|district|group|cluster|condition|treatment|round|session"
    r"|visit|weights?|status|progress|finished|completed?|duration.*|count|n|total|mean|average"
    r"|(n|num)(votes|ratings|rated|answers|items)|(total|sum|mean)?score"
)
_LABEL = re.compile(r"^(\d\d?) ?[-–=:(] ?[^\W\d]\D*$")  # a step such as "5 - good"
SURPRISE = 1e-3  # a column is odd if it has less than this chance of being like the others


def is_bookkeeping(name: Any) -> bool:
    is_usual = BOOKKEEPING.fullmatch(plain(name)) or (name != "" and is_row_number(name))
    return bool(is_usual or is_time(name) or is_id_name(name))


def is_polis(names: Sequence[Any]) -> bool:
    """The counts have changed over the years, so any two of them tell."""
    counts = {"groupid", "nvotes", "nagree", "ndisagree", "ncomments"} & set(map(plain, names[:20]))
    return len(counts) > 1 and ("participant" in names[:2] or str(names[-1]).isdecimal())


def is_personal(heading: Any) -> bool:
    """Whether a heading is like `AgeBand` or "What is your age?", and unlike "Ice Age"."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]{2,}", str(heading))}
    is_about = len(words) == 1 or str(heading).isidentifier() or not words.isdisjoint(ABOUT)
    return is_about and any(re.fullmatch(PERSONAL, word) for word in words)


def positions(names: Sequence[Any], chosen: Any) -> list[int]:
    """The columns that a list names. "A:B" stands for all from A to B."""
    found: list[int] = []
    for name in listed(chosen):
        ends = [name] if name in names or str(name).count(":") != 1 else name.split(":")
        found += range(position(names, ends[0]), position(names, ends[-1]) + 1)
    return sorted(set(found))


class Contents:
    """What each column holds: numbers, words that other columns share, or text of its own."""

    def __init__(self, names: Sequence[Any], cells: Any, options: Mapping[str, Any]) -> None:
        codes, distinct = factorize(cells.ravel())
        spelled, keys = pd.factorize(np.array([*map(spell, distinct), ""], object))
        meant = [*listed(options.get("order")), *listed(options.get("positive"))]
        meant = [*map(spell, [*meant, *(options.get("codes") or ())])]
        is_rated = ~np.isin(keys, list(unrated_among(keys, options.get("missing"), meant)))
        filled = np.flatnonzero(is_rated[key := spelled[codes]])
        found, n = np.unique(filled % len(names) * len(keys) + key[filled], return_counts=True)
        column, key = np.divmod(found, len(keys))
        number = np.array([to_number(_LABEL.sub(r"\1", text)) for text in keys], float)[key]
        is_answer = np.array([is_value(text) or text in meant for text in keys])[key]
        is_short = np.array([not re.search(r"\d{3}", text) for text in keys])[key]  # unlike dates
        is_shared = (np.bincount(key)[key] > 1) & is_short
        self.names, self.n_rows = names, len(cells)
        self.labels = [k if n == "" or ":" in str(n) else n for k, n in enumerate(names)]
        self.is_bookkeeping = np.array([*map(is_bookkeeping, names)], bool)
        self.tally = pd.DataFrame({"column": column, "key": key, "n": n, "number": number})
        self.n_filled = self.count(True)
        self.n_distinct = np.bincount(column, minlength=len(names))
        self.is_number = self.mostly(~np.isnan(number))
        self.is_word = ~self.is_number & self.mostly(is_answer | is_shared)
        self.is_word &= self.n_distinct <= MAX_CLASSES
        self.is_yes_no = self.is_word & self.mostly(is_answer)

        # Ages, counts and ids are far larger than the usual column's largest number.
        size = np.where(np.isin(number, NO_ANSWER), 0, np.abs(np.nan_to_num(number)))
        tops = pd.Series(size).groupby(column).max().reindex(range(len(names)))
        usual = tops[(self.is_number | self.is_yes_no) & ~self.is_bookkeeping]
        self.is_large = self.mostly(size > max(10, 2 * usual.quantile(interpolation="lower")))

    def count(self, which: Any) -> Any:
        """For each column, how many of its cells have a value with this property."""
        return np.bincount(self.tally["column"], self.tally["n"] * which, len(self.names))

    def mostly(self, which: Any) -> Any:
        return 2 * self.count(which) > self.n_filled

    def items(
        self, free: Sequence[int], columns: Any, ignore: Any, header: Sequence[Any] = ()
    ) -> tuple[list[int], list[int]]:
        """Of the columns that hold no ids: the items, and those of them that may not be."""
        if columns is not None:
            if ignore is not None:
                raise InputError("name either the columns of ratings or those to ignore, not both.")
            return sorted(set(positions(self.names, columns)) & set(free)), []
        names, ignored = self.names, positions(self.names, ignore)
        free = [k for k in free if k not in ignored]
        while free and SUMMARY.fullmatch(plain(names[free[-1]])):
            free.pop()
        if is_polis(names):
            return [k for k in free if str(names[k]).isdecimal()], []
        numbers = [k for k in free if self.is_number[k] and not self.is_large[k]]
        words = [k for k in free if self.is_word[k]]
        are_words = len(words) > sum(not self.is_bookkeeping[k] for k in numbers)
        alike = words if are_words else numbers
        if not alike:  # labels, none of which comes twice
            return free, []
        inner = [k for k in free if alike[0] < k < alike[-1] and not self.is_bookkeeping[k]]
        if are_words:
            odd = numbers + [k for k in inner if not self.is_word[k]]
        else:
            odd = [k for k in words if self.is_yes_no[k]] + [k for k in inner if self.is_large[k]]
        odd = [k for k in odd if self.n_filled[k]] + [k for k in alike if self.is_bookkeeping[k]]
        odd += self._misnamed([k for k in alike if k not in odd], [names, *header])
        rest = sorted(set(alike) - set(odd))
        odd += self._narrower(rest, are_words) + ([] if are_words else self._wider(rest))
        # Among a form's other fields, an empty column is one more of them.
        is_form = len(self.n_filled.nonzero()[0]) > len(rest) + 2
        empty = [k for k in (inner if is_form else free) if not self.n_filled[k]]
        empty = [k for k in empty if not self.is_bookkeeping[k]]
        return sorted({*alike, *odd, *empty}), sorted(set(odd))

    def _misnamed(self, rated: list[int], header: list[Any]) -> list[int]:
        """The columns at either end that ask about the person, or lack the others' numbering.
        Among the items, only a short phrase counts, since a statement may mention anything."""
        bare = {k for k in rated if not re.search(r"\d\W*$|^\w*\d", str(self.names[k]))}
        odd = bare if len(rated) - len(bare) > max(2, len(bare)) else set()
        odd |= {k for k in rated for row in header if is_personal(row[k])}
        found = [k for end in (rated, rated[::-1]) for k in takewhile(odd.__contains__, end)]
        phrases = [k for k in rated if 0 < str(self.names[k]).count(" ") < 4]
        found += [k for k in phrases if is_personal(self.names[k])]
        return found if len(set(found)) < len(rated) else []

    def _wider(self, rated: list[int]) -> list[int]:
        """The few columns that alone hold the highest numbers, the lowest, or fractions."""
        cells = self.tally[self.tally["column"].isin(rated) & self.tally["number"].notna()]
        cells, found = cells[~cells["number"].isin(NO_ANSWER)], []
        for trait in cells["number"], -cells["number"], cells["number"] % 1 > 0:
            tops = trait.groupby(cells["column"]).max().sort_values(ascending=False)
            shares = self.n_filled[tops.index].cumsum() / self.n_filled[tops.index].sum()
            n_odd = 0
            for j in range(1, min((len(tops) + 1) // 2, 20)):
                n_beyond = cells["n"][trait > tops.iloc[j]].sum()
                chance = comb(len(tops), j) * shares[j - 1] ** n_beyond
                n_odd = j if chance < SURPRISE and tops.iloc[j - 1] > tops.iloc[j] else n_odd
            found += tops.index[:n_odd].tolist()
        return found

    def _narrower(self, rated: list[int], are_words: bool) -> list[int]:
        """The full columns at either end that keep to few values, to whole numbers or to words of
        their own, where the others do not."""
        cells, found = self.tally[self.tally["column"].isin(rated)], []
        usual = np.median(self.n_distinct[rated]) if rated else 0
        for k in {*rated[:3], *rated[-3:]} if len(rated) > 2 else ():
            own, others = cells[cells["column"] == k], cells[cells["column"] != k]
            is_like = others["key"].isin(own["key"])
            is_apart = 2 * others["column"][is_like].nunique() < len(rated) - 1
            is_few = usual > 3 and len(own) <= np.clip(usual - 2, 2, 4)
            if not (are_words or is_few):
                is_like = (others["number"] % 1 == 0) | (own["number"] % 1 > 0).any()
            elif not (is_apart or is_few):
                continue
            share = (others["n"][is_like].sum() + 1) / (others["n"].sum() + 2)
            is_full = self.n_filled[k] >= 0.9 * self.n_rows
            if is_full and share < 0.5 and 6 * share ** self.n_filled[k] < SURPRISE:
                found.append(k)
        return found if 2 * len(found) < len(rated) else []

    def refuse(self, rated: list[int], odd: list[int], ignore: Any) -> None:
        """Stop at columns that may not be items. The advice names runs of columns by their ends."""
        if not odd:
            return
        labels = self.labels
        runs = [[k for _, k in run] for _, run in groupby(enumerate(rated), lambda x: x[1] - x[0])]
        ends = [(labels[run[0]], labels[run[-1]]) for run in runs]
        shown = [labels[k] for k in odd]
        odd_names = listing([str(self.names[k]) or f"column {k + 1}" for k in odd])
        raise InputError(
            f"by their names or their values, some columns may not hold ratings: {odd_names}.",
            advice={
                "to leave them out": {"ignore": [*listed(ignore), *shown]},
                "if they do": {"columns": [a if a == b else f"{a}:{b}" for a, b in ends]},
            },
        )


def refuse_fillers(values: Any, n_cells: int | None, options: Mapping[str, Any]) -> None:
    """Zeros among stars, or a 99, are often just what the empty cells were filled with.

    `n_cells` is None for a long table, which has no empty cells to fill with zeros.
    """
    if any(options.get(name) is not None for name in ("missing", "order", "codes")):
        return
    codes, distinct = factorize(values)
    keys = list(map(spell, distinct))
    tally = np.zeros(len(keys) + 1, int)  # the last is for gaps
    np.add.at(tally, codes, 1)  # `bincount` would first copy the codes at twice the size
    counts = pd.Series(tally[:-1]).groupby(keys).sum() if keys else pd.Series()
    counts = counts.drop(list(unrated_among(keys)), errors="ignore")
    numbers = {to_number(key) or 0 for key in counts.index}
    fillers = sorted(int(number) for number in numbers & set(NO_ANSWER))
    rest = numbers - set(fillers)
    fillers = [x for x in fillers if rest and not 2 * min(*rest, 0) - 1 < x < 4 * max(*rest, 1)]
    if 9 in rest and not rest & {8, 10} and rest <= set(range(10)) and counts.sum() > 100:
        fillers.append(9)  # "don't know", beyond a shorter scale
    is_zero_filled = counts.sum() == n_cells or 2 * counts.get("0", 0) > counts.sum()
    if n_cells and not fillers and "0" in counts and len(counts) > 2 and is_zero_filled:
        fillers = [0]
    if fillers:
        n_filled, named = counts[list(map(str, fillers))].sum(), " or ".join(map(str, fillers))
        raise InputError(
            f"{n_filled:,} of the {n_cells or len(values):,} cells are {named}.",
            advice={
                "if that means not rated": {"missing": fillers if fillers[1:] else fillers[0]},
                "if it is a rating": {"missing": []},
            },
        )
