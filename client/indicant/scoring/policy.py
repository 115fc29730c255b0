"""The prevalence, the thresholds and the evidence of a batch, as the part of a request that its chunks share."""

import re
from collections.abc import Mapping, Sequence

from indicant.errors import InputError
from indicant.files.cells import listing
from indicant.records.answers import key
from indicant.records.options import numbers
from indicant_api.evidence.v1.models_pb2 import Model
from indicant_api.evidence.v1.quantities_pb2 import Interval

Prevalence = float | str | Sequence[float] | Mapping[str, float]


def read_prevalence(given: Prevalence) -> tuple[float, float] | dict[str, float]:
    """A range, from one number or two; or each disease's own, from a mapping or from `A=0.1,B=0.2`."""
    if isinstance(given, str) and "=" in given:
        pairs = [part.rpartition("=") for part in given.split(",")]
        if len({key(name) for name, _, _ in pairs}) < len(pairs):
            raise InputError("prevalence", "names a disease twice")
        return {name: _one(value) for name, _, value in pairs}
    if isinstance(given, Mapping):
        return {str(name): _one(value) for name, value in given.items()}
    ends = numbers(given, "prevalence")
    if len(ends) > 2 or re.fullmatch(r"0,\d+", str(given)):  # 0,1 may be meant as a tenth
        raise InputError("prevalence", f"must be one number or a range, such as 0.3 or 0.2,0.4, but is {given!r}")
    return ends[0], ends[-1]


def _one(value: object) -> float:
    first, *more = numbers(value, "prevalence")
    if more:
        raise InputError("prevalence", f"must be one number for each disease, but one is {value!r}")
    return first


def read_thresholds(given: str | Sequence[float]) -> Interval:
    ends = numbers(given, "thresholds")
    if len(ends) != 2:
        raise InputError("thresholds", f"must be two probabilities, such as 0.1,0.9, but is {given!r}")
    return Interval(lower=ends[0], upper=ends[1])


def disease_prevalences(given: Mapping[str, float], model: Model | None) -> dict[str, float]:
    """The prevalences in the order and the spelling of the model's diseases."""
    if model is None or not model.diseases:
        raise InputError("prevalence", "can be given for each disease only with a model fitted with --each-disease")
    found = {key(name): value for name, value in given.items()}
    diseases = list(model.states.diseased)
    if len(given) != len(diseases) or found.keys() != set(map(key, diseases)):
        raise InputError("prevalence", f"must be given once for each of {listing(diseases, 32)}")
    return {disease: found[key(disease)] for disease in diseases}
