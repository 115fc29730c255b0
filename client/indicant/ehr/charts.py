"""From all the results of a patient to at most one answer a question, with an account of each result."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from indicant.ehr.bindings import Bindings, question_names
from indicant.ehr.bundles import RESULT_KINDS, Entry
from indicant.ehr.readings import Reading, bears_code, read, status
from indicant.ehr.resources import Meta, Outline
from indicant.ehr.subjects import NOT_A_PATIENT, Subjects
from indicant.ehr.times import Clock, parse_time
from indicant.errors import InputError
from indicant.results import Record

DELETED = "deleted"
# How far along its life a resource is, for versions that carry no number or time of their own.
_STAGE = {"final": 1, "confirmed": 1, "refuted": 1, "amended": 2, "corrected": 2, "cancelled": 3, "entered-in-error": 3}


class UsedResult(Record):
    question: str
    answer: str
    resource: str
    date: str | None


class PassedOver(Record):
    """A result that bears a question's code and was not used. With `problem`, it leaves the question unanswered."""

    question: str
    resource: str
    date: str | None
    reason: str
    problem: bool


class Chart(NamedTuple):
    patient: str | None
    used: tuple[UsedResult, ...]
    passed_over: tuple[PassedOver, ...]


class Version(NamedTuple):
    """One appearance of a resource."""

    meta: Meta
    status: str | None
    subject: str | None
    readings: list[Reading]


def read_chart(
    entries: Iterable[Entry], bindings: Bindings, clock: Clock, place: str, patient: str | None = None
) -> Chart:
    """The chart of the one patient that the resources are about, who must be `patient` if that is given."""
    subjects = Subjects()
    subjects.add(patient)
    by_patient = _readings(list(entries).__iter__, subjects, bindings, clock)
    patients = subjects.patients()
    if len(patients) > 1:
        who = "someone other than `context.patientId`" if patient else "more than one patient"
        raise InputError(place, f"is about {who}, or names one patient in ways that no Patient entry links")
    patient = patients[0] if patients else None
    readings = by_patient.pop(patient, [])
    readings += [reading.unusable("it does not say who it is about") for reading in by_patient.pop(None, [])]
    readings += [reading.void("its subject is not a patient") for reading in by_patient.pop(NOT_A_PATIENT, [])]
    return _chart(patient, readings, bindings)


def read_charts(entries: Callable[[], Iterable[Entry]], bindings: Bindings, clock: Clock) -> Iterator[Chart]:
    """Each patient's chart; then, under no name, any matching results that belong to no patient."""
    subjects = Subjects()
    by_patient = _readings(entries, subjects, bindings, clock)
    for patient in subjects.patients():
        yield _chart(patient, by_patient.pop(patient, []), bindings)
    if strays := [reading.void("it names no patient") for readings in by_patient.values() for reading in readings]:
        yield _chart(None, strays, bindings)


def _readings(
    entries: Callable[[], Iterable[Entry]], subjects: Subjects, bindings: Bindings, clock: Clock
) -> dict[str | None, list[Reading]]:
    by_patient: defaultdict[str | None, list[Reading]] = defaultdict(list)
    for versions in _histories(entries, subjects, bindings, clock):
        for version in _with_old_voided(versions):
            by_patient[version.subject and subjects.resolve(version.subject)] += version.readings
    return by_patient


def _histories(
    entries: Callable[[], Iterable[Entry]], subjects: Subjects, bindings: Bindings, clock: Clock
) -> Iterable[list[Version]]:
    """The versions of each resource that bears a profile's code. Of any other resource, only a hash is kept."""
    histories: defaultdict[str, list[Version]] = defaultdict(list)
    others = array("q")
    for entry in entries():
        if entry.kind not in RESULT_KINDS:
            subjects.meet(entry)
            continue
        outline = entry.read(Outline)
        subject = subjects.name(outline.subject, entry) or None
        subjects.add(subject)
        if bears_code(outline, bindings):
            readings = list(read(entry, outline, bindings, clock))
            histories[entry.reference or entry.place].append(Version(outline.meta, status(outline), subject, readings))
        else:
            others.append(hash(entry.reference))
    if not set(map(hash, histories)).isdisjoint(others):  # some version was deleted, emptied or given another code
        for entry in entries():
            if (name := entry.reference or "") in histories and not bears_code(entry.read(Outline), bindings):
                outline = entry.read(Outline)
                histories[name].append(Version(outline.meta, status(outline) if entry.content else DELETED, None, []))
    return histories.values()


def _with_old_voided(versions: list[Version]) -> Iterator[Version]:
    """Only the newest version of a resource speaks. Versions that cannot be ordered all do, and may then disagree."""
    if len(versions) == 1:
        yield from versions
        return
    ranks = _ranks(versions)
    newest = max(ranks)
    now = versions[ranks.index(newest)].status
    reason = "it was deleted" if now == DELETED else f"a newer version replaces it, with status {now or 'not given'}"
    for version, rank in zip(versions, ranks, strict=True):
        yield version if rank == newest else version._replace(readings=[r.void(reason) for r in version.readings])


def _ranks(versions: Sequence[Version]) -> list[tuple[float, ...]]:
    """By deletion, time of update, version number and status, leaving out what some version lacks."""
    keys: list[list[float]] = [[version.status == DELETED for version in versions]]
    with suppress(ValueError):
        keys.append([parse_time(version.meta.last_updated or "").start for version in versions])
    with suppress(ValueError):
        keys.append([int(version.meta.version_id or "") for version in versions])
    keys.append([_STAGE.get(version.status or "", 0) for version in versions])
    return list(zip(*keys, strict=True))


def _chart(patient: str | None, readings: Iterable[Reading], bindings: Bindings) -> Chart:
    by_question: dict[str, list[Reading]] = {name: [] for name in question_names(bindings)}
    for reading in sorted(readings, key=lambda r: (r.time.start, r.time.offset or 0, r.resource), reverse=True):
        by_question[reading.question].append(reading)
    results = [result for latest_first in by_question.values() for result in _account(latest_first)]
    used = tuple(result for result in results if isinstance(result, UsedResult))
    return Chart(patient, used, tuple(result for result in results if isinstance(result, PassedOver)))


def _account(readings: Sequence[Reading]) -> Iterator[UsedResult | PassedOver]:
    """The latest result answers, provided that every result which is not certainly earlier gives the same answer."""
    latest = next((reading for reading in readings if reading.counts), None)
    rival = [bool(latest and reading.counts and not reading.time.precedes(latest.time)) for reading in readings]
    answers = {reading.answer for reading, is_rival in zip(readings, rival, strict=True) if is_rival}
    settled = len(answers) == 1 and None not in answers
    for reading, is_rival in zip(readings, rival, strict=True):
        question, resource, date = reading.question, reading.resource, reading.time.text
        if settled and reading is latest and reading.answer:
            yield UsedResult(question=question, answer=reading.answer, resource=resource, date=date)
        else:
            reason = reading.reason or _outranked(is_rival, settled, None in answers)
            problem = is_rival and not settled
            yield PassedOver(question=question, resource=resource, date=date, reason=reason, problem=problem)


def _outranked(is_rival: bool, settled: bool, unusable_rival: bool) -> str:
    if not is_rival:
        return "there is a later result" if settled else "there is a later result, though it cannot be used"
    if settled:
        return "it agrees with the result used"
    if unusable_rival:
        return "a result that may be as late cannot be used"
    return "it disagrees with another result, and neither is known to be the later"
