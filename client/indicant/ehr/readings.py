"""What one Observation or Condition says about the questions whose codes it bears."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from indicant.ehr.bindings import Binding, Bindings, Unusable
from indicant.ehr.bundles import Entry, shaped
from indicant.ehr.resources import Coded, Concept, Condition, Measured, Observation, Outline
from indicant.ehr.times import UNDATED, UNREADABLE, Clock, Span, parse_period, parse_time
from indicant.errors import InputError

VERIFICATION = "http://terminology.hl7.org/CodeSystem/condition-ver-status"
CLINICAL = "http://terminology.hl7.org/CodeSystem/condition-clinical"


class Reading(NamedTuple):
    """One result for one question: an answer, or the reason why there is none.

    One that `counts` takes its place in time even without an answer, so that no older result stands in for it.
    """

    question: str
    resource: str
    time: Span
    answer: str | None = None
    reason: str = ""
    counts: bool = True

    def unusable(self, reason: str) -> "Reading":
        return self._replace(answer=None, reason=reason) if self.counts else self

    def void(self, reason: str) -> "Reading":
        return self._replace(answer=None, reason=reason, counts=False)


class Void(Exception):
    """A resource is not a result for this patient at this time. The text says why."""


def bears_code(outline: Outline, bindings: Bindings) -> bool:
    return any(_bound(part, bindings) for part in (outline, *outline.component))


def _bound(part: Coded, bindings: Bindings) -> set[Binding]:
    return {binding for token in part.code.tokens() for binding in bindings.get(token, ())}


def read(entry: Entry, outline: Outline, bindings: Bindings, clock: Clock) -> Iterator[Reading]:
    """A reading for each question whose code the resource bears, or one of its components."""
    own = _bound(outline, bindings)
    for component, content in zip(outline.component, entry.content.get("component", ()), strict=True):
        for binding in _bound(component, bindings):
            yield _reading(entry, outline, content, binding, clock)
            if not any(key.startswith("value") for key in entry.content):  # a panel, with no result of its own
                own.discard(binding)
    for binding in own:
        yield _reading(entry, outline, entry.content, binding, clock)


def _reading(entry: Entry, outline: Outline, part: dict[str, Any], binding: Binding, clock: Clock) -> Reading:
    resource = entry.reference or f"{entry.kind} in {entry.place.rpartition(os.sep)[2]}"
    reading = Reading(binding.name, resource, _time(entry, outline))
    try:
        _check_status(entry, outline)
        if reading.time.follows(clock.now):
            raise Unusable("it is dated in the future")
        if clock.is_past and reading.time.complete > clock.as_of:
            raise Void("it is later than the time asked about")
        if reading.time is UNREADABLE:
            raise Unusable("its date cannot be read")
        _check_modifiers(entry, part)
        _check_age(reading.time, binding, clock)
        if entry.kind == "Condition":
            return reading._replace(answer=_condition_answer(entry, outline, binding))
        return reading._replace(answer=binding.read(shaped(part, Measured, "")))
    except Void as void:
        return reading.void(str(void))
    except Unusable as unusable:
        return reading.unusable(str(unusable))
    except InputError as malformed:
        return reading.unusable(f"it {malformed.problems[0].cause}")


def _time(entry: Entry, outline: Outline) -> Span:
    try:
        if entry.kind == "Condition":
            return _condition_time(entry.read(Condition), refuted=status(outline) == "refuted")
        return _observation_time(entry.read(Observation))
    except ValueError:
        return UNREADABLE


def _observation_time(observation: Observation) -> Span:
    if stated := observation.effective_date_time or observation.effective_instant:
        return parse_time(stated)
    if period := parse_period(observation.effective_period.start, observation.effective_period.end):
        return period
    if not observation.issued:
        return UNDATED
    issued = parse_time(observation.issued).noted("issued")
    if observation.status in ("amended", "corrected"):  # issued anew, any time after the result was obtained
        return issued._replace(start=UNDATED.start, complete=UNDATED.complete)
    return issued


def _condition_time(condition: Condition, refuted: bool) -> Span:
    """What was ruled out had no onset. What was confirmed may have lasted from its onset until it was recorded."""
    period = condition.onset_period
    onset = parse_period(condition.onset_date_time or period.start, period.end)
    if not condition.recorded_date:
        return onset or UNDATED
    recorded = parse_time(condition.recorded_date).noted("recorded")
    return recorded if refuted or not onset else onset._replace(end=max(onset.end, recorded.end))


def status(outline: Outline) -> str | None:
    """An Observation's status, or a Condition's verification status."""
    return outline.status or " and ".join(_codes(outline.verification_status, VERIFICATION)) or None


def _codes(concept: Concept, system: str) -> list[str]:
    return sorted({coding.code for coding in concept.coding if coding.code and coding.system in (None, system)})


def _check_status(entry: Entry, outline: Outline) -> None:
    counted = ("confirmed", "refuted") if entry.kind == "Condition" else ("final", "amended", "corrected")
    if (found := status(outline)) not in counted:
        name = "verification status" if entry.kind == "Condition" else "status"
        raise Void(f"its {name} is {found or 'not given'}")
    if entry.content.get("focus"):
        raise Void("it has a `focus`, so it is not about the patient")


def _check_modifiers(entry: Entry, part: dict[str, Any]) -> None:
    if entry.content.get("modifierExtension") or part.get("modifierExtension") or entry.content.get("implicitRules"):
        raise Unusable("it has a modifier extension or implicit rules, which may change its meaning")
    if entry.contained:
        raise Unusable("it is contained in another resource, on which its meaning depends")


def _check_age(time: Span, binding: Binding, clock: Clock) -> None:
    if binding.max_age is not None and time.complete < (limit := clock.before(binding.max_age)):
        verdict = "it is" if time.end < limit else "its date does not show that it is no"
        raise Unusable(f"{verdict} older than {binding.entry.max_age}")


def _condition_answer(entry: Entry, outline: Outline, binding: Binding) -> str:
    """One that is over may or may not be what the question means, so it needs its clinical status in `values`."""
    if status(outline) == "refuted":
        return binding.answer("negative")
    clinical = shaped(entry.content.get("clinicalStatus", {}), Concept, "")
    if answer := binding.mapped(clinical):
        return answer
    states = {*_codes(clinical, CLINICAL)}
    abated = not states and any(key.startswith("abatement") for key in entry.content)
    if abated or states & {"inactive", "remission", "resolved"}:
        raise Unusable("it is confirmed, but no longer active")
    if entry.content.get("clinicalStatus") and not states & {"active", "recurrence", "relapse"}:
        raise Unusable("it is confirmed, but its clinical status is not one of FHIR R4's or the profile's")
    return binding.answer("positive")
