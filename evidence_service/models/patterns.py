"""Patterns of answers as codes: one row a question, one byte a patient, 0 for no answer and i + 1 for answer i."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Indices = NDArray[np.integer[Any]]


def cell_numbers(columns: Iterable[Indices], sizes: Sequence[int]) -> Indices:
    """Each patient's cell in a table with these sizes, the last column changing fastest."""
    narrowest = np.min_scalar_type(math.prod(sizes))
    first, *others = columns
    numbers: Indices = first.astype(narrowest)
    for column, size in zip(others, sizes[1:], strict=True):
        numbers *= size
        numbers += column
    return numbers


def few_patterns(codes: Codes) -> tuple[Codes, Indices] | None:
    """As `distinct`, without sorting; None unless there are more patients than possible patterns."""
    least = codes.min(axis=1, keepdims=True, initial=255)
    sizes = [
        max(int(most) - int(low), 0) + 1 for low, most in zip(least[:, 0], codes.max(axis=1, initial=0), strict=True)
    ]
    varying = [question for question, size in enumerate(sizes) if size > 1]
    if not varying or math.prod(sizes) > codes.shape[1]:
        return None
    cells = cell_numbers((codes[i] - least[i] for i in varying), [sizes[i] for i in varying]).astype(np.intp)
    example = np.full(math.prod(sizes), -1)
    example[cells] = np.arange(len(cells))
    occupied = example >= 0
    return codes.take(example[occupied], axis=1), (occupied.cumsum() - 1).take(cells)


def distinct(codes: Codes) -> tuple[Codes, Indices]:
    """The distinct patterns, sorted, and each patient's place among them."""
    if grouped := few_patterns(codes):
        return grouped
    keys, span = np.zeros(codes.shape[1], np.int64), 1
    for column in codes:
        size = int(column.max(initial=0)) + 1
        if span * size >= 2**63:
            keys, span = np.unique_inverse(keys).inverse_indices, len(keys)
        keys *= size
        keys += column
        span *= size
    patterns, places = np.unique(keys, return_inverse=True)
    example = np.empty(len(patterns), np.intp)
    example[places] = np.arange(len(places))
    return codes.take(example, axis=1), places
