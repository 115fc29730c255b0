"""Who is diseased and who is healthy."""

import difflib
from collections.abc import Sequence

from indicant.errors import InputError
from indicant.files.cells import ERROR_CELL, is_number, listing
from indicant.records.answers import SYNONYMS, key
from indicant.records.columns import Codes, Distinct
from indicant.records.questions import Seen
from indicant_api.evidence.v1.models_pb2 import States

UNLABELLED, HEALTHY, DISEASED = range(3)


class Labels:
    """The values of the column that holds the diagnosis, divided into the diseased and the healthy."""

    def __init__(self, column: str, seen: Seen, values: Sequence[str], place: str, each_disease: bool) -> None:
        def meaning(word: str) -> str:
            """`yes` and `Y` are one diagnosis in any column; `1` joins them only if the column is all yes/no."""
            return SYNONYMS.get(word, word) if seen.yes_no or not is_number(word) else word

        if key(", ".join(values)) in seen.rows:
            values = [", ".join(values)]
        found = {meaning(word): seen.labels[word] for word in seen.in_order() if not ERROR_CELL.fullmatch(word)}
        wanted = {meaning(key(value)): value for value in values}
        diseased = [word for word in wanted if word in found]
        healthy = [word for word in found if word not in wanted]
        absent = [word for word in wanted if word not in found]
        for word in absent:
            if not diseased or (not is_number(word) and difflib.get_close_matches(word, healthy, cutoff=0.8)):
                there = f"its values are {listing(found.values())}" if found else "it is empty"
                raise InputError(f"{place}, column {column}", f"has no value {wanted[word]!r}; {there}")
        if each_disease and len(diseased) > 254:
            raise InputError("disease", "has too many values to weigh each")

        self.states = States(column=column, diseased=[found[w] for w in diseased], healthy=[found[w] for w in healthy])
        self.remarks = [f"No record has {column} = {listing(wanted[word] for word in absent)}."] if absent else []
        codes = dict.fromkeys(healthy, HEALTHY) | {word: DISEASED + each_disease * i for i, word in enumerate(diseased)}
        self._codes = {word: codes.get(meaning(word), UNLABELLED) for word in seen.rows}

    def code(self, column: Distinct) -> Codes:
        return column.spread([self._codes.get(key(value), UNLABELLED) for value in column.values])
