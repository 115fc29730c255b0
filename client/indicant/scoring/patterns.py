"""Patients who gave the same answers have the same score, so each pattern of answers is scored once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from indicant.files.table import Floats
from indicant.records.columns import Codes

Places = NDArray[np.uint32]


class Patterns(NamedTuple):
    answers: Sequence[Codes]
    """A column for each question, with a code for each pattern."""
    prevalences: Floats | None
    places: Places | None
    """Each patient's pattern; None if each has their own."""


def group_cheaply(answers: Sequence[Codes], prevalences: Floats | None) -> Patterns:
    """The distinct patterns if there are few enough to tick off in a table. Otherwise sorting out is not worth it."""
    size = len(answers[0])
    if prevalences is not None or not size:
        return Patterns(answers, prevalences, None)
    lows = [int(codes.min()) for codes in answers]
    spans = [int(codes.max()) - low + 1 for codes, low in zip(answers, lows, strict=True)]
    if (possible := math.prod(spans)) > 4 * size:
        return Patterns(answers, None, None)
    numbers = np.zeros(size, np.min_scalar_type(possible))
    for codes, low, span in zip(answers, lows, spans, strict=True):
        numbers *= span
        numbers += codes - np.uint8(low)
    patient = np.full(possible, -1)
    patient[numbers] = np.arange(size)
    found = patient >= 0
    places = (np.cumsum(found) - 1).astype(np.uint32).take(numbers)
    examples = patient[found]
    return Patterns([codes[examples] for codes in answers], None, places)


def group(answers: Sequence[Codes], prevalences: Floats | None) -> Patterns:
    """The distinct patterns, however many there are."""
    patients = pl.DataFrame([*answers, *([] if prevalences is None else [prevalences])], orient="col")
    firsts = patients.with_row_index().select(pl.col("index").first().over(patients.columns)).to_series()
    examples, places = np.unique(firsts.to_numpy(), return_inverse=True)
    own = None if prevalences is None else prevalences[examples]
    return Patterns([codes[examples] for codes in answers], own, places.astype(np.uint32))
