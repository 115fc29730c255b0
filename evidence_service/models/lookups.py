"""Sums of values that each depend on a few of a patient's answers, by table lookup."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from evidence_service.arrays import Floats
from evidence_service.models.patterns import Codes, cell_numbers

BLOCK_CELLS = 4096


class Lookup(NamedTuple):
    scope: tuple[int, ...]
    table: Floats
    """By the code of each question in the scope; then by column."""

    def at(self, codes: Codes) -> Floats:
        cells = cell_numbers((codes[question] for question in self.scope), self.table.shape[:-1])
        return self.table.reshape(-1, self.table.shape[-1]).take(cells, axis=0)

    def sizes(self) -> dict[int, int]:
        return dict(zip(self.scope, self.table.shape, strict=False))

    def spread(self, scope: Sequence[int]) -> Floats:
        """The table with an axis for each question of a wider, sorted scope."""
        ordered = self.table.transpose(*np.argsort(self.scope), -1)
        return ordered.reshape(*(self.sizes().get(question, 1) for question in scope), -1)


def merged(lookups: Iterable[Lookup]) -> list[Lookup]:
    """Fewer tables with the same sum, each small enough to stay in a processor's cache."""
    blocks: list[Lookup] = []
    for lookup in sorted(lookups, key=lambda lookup: -lookup.table.size):
        cells = [math.prod((block.sizes() | lookup.sizes()).values()) for block in blocks]
        fitting = [place for place, size in enumerate(cells) if size <= BLOCK_CELLS]
        if not fitting:
            blocks.append(lookup)
            continue
        place = min(fitting, key=lambda place: cells[place] / blocks[place].table.size)
        scope = tuple(sorted({*blocks[place].scope, *lookup.scope}))
        blocks[place] = Lookup(scope, blocks[place].spread(scope) + lookup.spread(scope))
    return [Lookup(scope, np.ascontiguousarray(table)) for scope, table in blocks]


def summed(lookups: Sequence[Lookup], codes: Codes) -> Floats:
    total = lookups[0].at(codes)
    for lookup in lookups[1:]:
        total += lookup.at(codes)
    return total
