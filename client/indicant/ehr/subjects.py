"""Who the resources are about. FHIR has many ways to name one patient; each is reduced to one name."""

import hashlib
import re
from collections import defaultdict
from contextlib import suppress
from urllib.parse import unquote

from indicant.ehr.bundles import Entry, shaped
from indicant.ehr.resources import Identifier, Patient, Reference, Resource
from indicant.errors import InputError

NOT_A_PATIENT = "not a patient"

_RESTFUL = re.compile(r"(?:(https?://.+)/)?([A-Z][A-Za-z]+)/([^/?]+)(?:/_history/[^/]+)?")
_BY_IDENTIFIER = "Patient?identifier="


class Subjects:
    """The patients met so far. A name may come before the Patient that it stands for, so `resolve` comes last."""

    def __init__(self) -> None:
        self._names: dict[str, None] = {}
        self._aliases: defaultdict[str, set[str]] = defaultdict(set)
        self._servers: dict[str, str] = {}

    def meet(self, entry: Entry) -> None:
        """Take note of a resource that is neither an Observation nor a Condition."""
        if entry.kind == "Patient":
            return self._meet_patient(entry)
        if entry.full_url and entry.full_url.startswith("urn:"):
            self._aliases[entry.full_url].add(NOT_A_PATIENT)
        with suppress(InputError):  # these elements have other shapes in some resources
            subject = shaped(entry.content.get("subject") or entry.content.get("patient") or {}, Reference, entry.place)
            found = _RESTFUL.fullmatch(subject.reference or "")
            self.add(self._restful(found, entry) if found else None)
        return None

    def _meet_patient(self, entry: Entry) -> None:
        aliases = [_identified(identifier) for identifier in entry.read(Patient).identifier if identifier.value]
        name = entry.reference or next(iter(aliases), entry.place)
        if found := _RESTFUL.fullmatch(entry.full_url or ""):
            aliases.append(self._restful(found, entry))
        elif entry.full_url:
            aliases.append(entry.full_url)
        for alias in aliases:
            self._aliases[alias].add(name)
        self.add(name)

    def name(self, subject: Reference | None, entry: Entry) -> str | None:
        """The name of a resource's subject, if it has one."""
        if subject is None:
            return None
        if found := _RESTFUL.fullmatch(subject.reference or ""):
            return self._restful(found, entry)
        if subject.type and not subject.type.endswith("Patient"):
            return NOT_A_PATIENT
        if subject.reference:
            return _contained(subject.reference, entry) if subject.reference[0] == "#" else unquote(subject.reference)
        return _identified(subject.identifier) if subject.identifier and subject.identifier.value else subject.display

    def _restful(self, found: re.Match[str], entry: Entry) -> str:
        """A relative reference is to the server that holds the resource. Two servers' ids have nothing in common."""
        server, kind, name = found.groups()
        if kind != "Patient":
            return NOT_A_PATIENT
        if not server and (holder := _RESTFUL.fullmatch(entry.full_url or "")):
            server = holder[1]
        if server and self._servers.setdefault(name, server) != server:
            raise InputError(entry.place, "is about more than one patient: two servers use the same patient id")
        return f"Patient/{name}"

    def add(self, name: str | None) -> None:
        if name:
            self._names[name] = None

    def resolve(self, name: str) -> str:
        known = self._aliases.get(name, ())
        if not known and name.startswith("urn:uuid:") and (own := f"Patient/{name[9:]}") in self._names:
            return own  # NDJSON has no `fullUrl` to link the two
        return next(iter(known)) if len(known) == 1 and name != NOT_A_PATIENT else name

    def patients(self) -> list[str]:
        """In the order in which they were met."""
        return [name for name in dict.fromkeys(map(self.resolve, self._names)) if name != NOT_A_PATIENT]


def as_reference(name: str) -> dict[str, object]:
    """The name of a patient or a result as a FHIR Reference."""
    if name.startswith(_BY_IDENTIFIER):
        system, _, value = name.removeprefix(_BY_IDENTIFIER).rpartition("|")
        return {"type": "Patient", "identifier": {"value": value} | ({"system": system} if system else {})}
    return {"reference": name} if _RESTFUL.fullmatch(name) or name.startswith("urn:") else {"display": name}


def _identified(identifier: Identifier) -> str:
    return f"{_BY_IDENTIFIER}{identifier.system or ''}|{identifier.value}"


def _contained(reference: str, entry: Entry) -> str:
    """Such a reference means something only within its resource, so the patient is named by content."""
    inner = next((inner for inner in entry.read(Resource).contained if inner.get("id") == reference[1:]), {})
    if inner.get("resourceType") != "Patient":
        return NOT_A_PATIENT
    return f"contained patient {hashlib.sha256(ascii(inner).encode()).hexdigest()[:16]}"
