"""What question a column of records asks, judged from its values."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from indicant.errors import InputError
from indicant.files.cells import ERROR_CELL, fold, is_number, listing, number
from indicant.files.table import Floats
from indicant.records.answers import SYNONYMS, YES_NO, bands, key, spell
from indicant.records.columns import Distinct
from indicant_api.evidence.v1.models_pb2 import Question

MOST_ANSWERS = 254  # what a byte can code
MOST_NUMBERS = {False: 12, True: 20}  # before a column is a measurement, by whether the user chose it
MOST_WORDS = {False: 30, True: MOST_ANSWERS}  # before it is an identifier or free text
IDENTIFIER = re.compile(r"(.*[ _.-])?(id|mrn|name|patient|subject|record|case)( ?(id|no\.?|nr\.?|number|#))?|no\.|#")


class Seen:
    """The distinct answers in a column, over all its files."""

    def __init__(self, columns: Iterable[Distinct], missing: Sequence[str]) -> None:
        self.rows: Counter[str] = Counter()
        """The rows that have each key."""
        spellings: Counter[tuple[str, str]] = Counter()
        unanswered = {"", *map(key, missing)}
        for column in columns:
            for value, rows in zip(column.values, np.bincount(column.places).tolist(), strict=False):
                if rows and (word := key(value)) not in unanswered:
                    self.rows[word] += rows
                    spellings[word, word if is_number(word) else " ".join(str(value).split())] += rows
        self.labels = dict(sorted(spellings, key=lambda pair: (spellings[pair], pair)))
        """Each key's commonest spelling."""

    def in_order(self) -> list[str]:
        """The keys: numbers by size, then words."""
        return sorted(self.rows, key=lambda word: (0, number(word) or 0, "") if is_number(word) else (1, 0, word))

    @property
    def yes_no(self) -> bool:
        return bool(self.rows) and self.rows.keys() <= SYNONYMS.keys()


def plain_question(name: str, seen: Seen, missing: Sequence[str], place: str, chosen: bool) -> Question:
    """A question with the answers that were seen, which may be fewer than the two that it needs."""
    if seen.yes_no:
        return Question(name=name, answers=YES_NO, missing=missing)
    kinds, rows = len(seen.rows), seen.rows.total()
    numeric = 2 * sum(map(is_number, seen.rows)) > kinds
    unique = not chosen and kinds == rows > (1 if IDENTIFIER.fullmatch(fold(name)) else 5)
    varied = not chosen and (kinds > max(7, rows / 2) or (numeric and kinds > max(3, 0.75 * rows)))
    if unique or varied or kinds > (MOST_NUMBERS if numeric else MOST_WORDS)[chosen]:
        raise not_a_question(name, place, f"{kinds:,} different values in {rows:,} rows", numeric)
    answers = [seen.labels[word] for word in seen.in_order() if not ERROR_CELL.fullmatch(word)]
    if {key(answer) for answer in answers} <= SYNONYMS.keys() and answers:
        answers = list(YES_NO)
    return Question(name=name, answers=answers, missing=missing)


def not_a_question(name: str, place: str, why: str, numeric: bool) -> InputError:
    kind = "an identifier or a measurement" if numeric else "an identifier or free text"
    cut = f", give cut points with --cut '{name}=...', or name it in --count if it counts patients" if numeric else ""
    return InputError(f"{place}, column {name}", f"has {why}, like {kind}; choose the questions with --questions{cut}")


def cut_question(name: str, cuts: Sequence[float], missing: Sequence[str]) -> Question:
    if len(cuts) >= MOST_ANSWERS or any(a >= b for a, b in pairwise(cuts)):
        points = listing(map(spell, cuts))
        raise InputError(f"cut {name}", f"must be up to {MOST_ANSWERS - 1} rising numbers, but is {points}")
    return Question(name=name, answers=bands(cuts), cuts=cuts, missing=missing)


def stray_answers(name: str, seen: Seen) -> list[str]:
    """A remark on a question that is yes/no but for a few other values, such as `unknown`."""
    others = [word for word in seen.in_order() if word not in SYNONYMS]
    both = {SYNONYMS.get(word) for word in seen.rows} >= set(YES_NO)
    if not both or not others or all(map(is_number, seen.rows)):
        return []
    return [
        f"{name} has yes/no answers and also {listing(seen.labels[word] for word in others)}, so each value is an "
        f"answer of its own. If one means that there is no answer, say so with --missing '{name}=VALUE'."
    ]


def doubtful_noes(name: str, seen: Seen) -> list[str]:
    """A remark on a yes/no column in which a no and a missing answer may have been taken for each other."""
    if seen.yes_no and "negative" not in map(SYNONYMS.get, seen.rows):
        return [f"{name} is never negative. An empty cell counts as not asked: if it means no, fill it in."]
    if seen.yes_no and "-" in seen.rows and "+" not in seen.rows and len(seen.rows) > 1:
        return [f"In {name}, - counts as negative. If it means not asked, say so with --missing '{name}=-'."]
    return []


def spike_at_zero(name: str, values: Floats) -> list[str]:
    """A remark on zeros that lie far below the rest of a measurement, since they usually mean that it is missing."""
    zeros, rest = int((values == 0).sum()), values[values != 0]
    if not zeros or len(rest) < 10:
        return []
    least, low, high = np.quantile(rest, [0.02, 0.25, 0.75])
    if least <= high - low or len(np.unique(rest[:10_000])) <= MOST_NUMBERS[False]:
        return []
    return [
        f"{name} is 0 in {zeros:,} of the records, far below its other values. "
        f"If 0 means that it was not measured, say so with --missing '{name}=0'."
    ]
