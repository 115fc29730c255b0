"""A profile's `[[study]]` entries as the evidence service's studies."""

import re
from typing import Any

import msgspec
import numpy as np

from indicant.diagnosis.profile import Name, Profile, read_keys, unknown_key
from indicant.errors import InputError, placed
from indicant.files.cells import fold
from indicant.records.answers import YES_NO
from indicant.tables.requests import CELLS
from indicant.transport import Services
from indicant_api.evidence.v1.models_pb2 import Design, FitRequest, FitResponse, Model, Question, Records, States
from indicant_api.evidence.v1.patients_pb2 import Study


class TableEntry(msgspec.Struct, forbid_unknown_fields=True):
    question: Name
    tp: float
    fn: float
    fp: float
    tn: float
    prior: float | None = None
    name: str = ""


class ModelEntry(msgspec.Struct, forbid_unknown_fields=True):
    model: Name
    name: str = ""


class RecordsEntry(msgspec.Struct):
    """Its other keys are the options of `fit`."""

    records: Name | list[Name]
    disease: str
    name: str = ""


def read_studies(services: Services, profile: Profile) -> tuple[Study, ...]:
    """The studies in order. Tables for one question become the settings of one study; other overlaps are errors."""
    studies: list[Study] = []
    tables: dict[str, Study] = {}
    covered = {fold(profile.disease): "the disease"}
    for number, entry in enumerate(profile.study, 1):
        place = profile.place(f"study {number}")
        name, model = _read_study(services, profile, entry, place)
        name = entry.get("name") or name
        if "question" in entry and (first := tables.get(fold(entry["question"]))):
            model.questions[0].name = model.contrast.factors[0].question = first.settings[0].questions[0].name
            first.settings.append(model)
            if fold(name) != fold(first.name):
                first.name += f" / {name}"
            continue
        for question in model.questions:
            if other := covered.get(fold(question.name)):
                raise InputError(place, f"its question {question.name} is also {other}")
            covered[fold(question.name)] = f"in study {number}; only tables may share a question"
        taken = any(study.name == name for study in studies)
        studies.append(Study(name=f"{name} (study {number})" if taken else name, settings=[model]))
        if "question" in entry:
            tables[fold(entry["question"])] = studies[-1]
    return tuple(studies)


def _read_study(services: Services, profile: Profile, entry: dict[str, Any], place: str) -> tuple[str, Model]:
    """One entry's model, and a name for it."""
    if "records" in entry:
        return _fit_records(services, profile, entry, place)
    if "model" in entry:
        from indicant.records.model import read_model

        file = read_keys(entry, ModelEntry, place).model
        return file, read_model(profile.path.parent / file)
    if not entry.keys() & {"question", *CELLS}:
        raise InputError(place, "needs records, a model, or a question with tp, fn, fp and tn")
    table = read_keys(entry, TableEntry, place)
    return f"{table.question} table", _fit_table(services, table, place)


def _fit_records(services: Services, profile: Profile, entry: dict[str, Any], place: str) -> tuple[str, Model]:
    from indicant.records.fitting import OPTIONS, fit

    known = ("name", "records", *OPTIONS)
    if unknown := entry.keys() - known:
        raise unknown_key(place, min(unknown), known)
    records = read_keys(entry, RecordsEntry, place).records
    files = [records] if isinstance(records, str) else records
    options = {key: value for key, value in entry.items() if key in OPTIONS}
    with placed(lambda inner: f"{place}: {inner}"):
        return ", ".join(files), fit(services, [profile.path.parent / file for file in files], **options).message


def _fit_table(services: Services, table: TableEntry, place: str) -> Model:
    """A table is four counted records."""
    question = Question(name=table.question.strip(), answers=YES_NO)
    design = Design(questions=[question], states=States(diseased=["diseased"], healthy=["healthy"]), prior=table.prior)
    counts = np.array([getattr(table, cell) for cell in CELLS], "<f8")
    records = Records(answers=[bytes([1, 2, 1, 2])], states=bytes([2, 2, 1, 1]), counts=counts.tobytes())

    def key(field: str) -> str:
        cell = re.fullmatch(r"records\.counts\[(\d)\]", field)
        return f"{place}, {CELLS[int(cell[1])]}" if cell else f"{place}, prior" if "prior" in field else place

    with placed(key):
        return services.call([FitRequest(design=design, records=records)], FitResponse).model
