"""The parts of FHIR R4 resources that are read. Converting JSON to them checks its shape and ignores the rest."""

from typing import Any

from msgspec import Struct


class Element(Struct, rename="camel", frozen=True, gc=False):
    pass


class Coding(Element, frozen=True):
    system: str | None = None
    code: str | None = None


class Concept(Element, frozen=True):
    coding: tuple[Coding, ...] = ()

    def tokens(self) -> set[str]:
        """Its codes as a profile writes them: `system|code`."""
        return {f"{coding.system}|{coding.code}" for coding in self.coding}


class Identifier(Element, frozen=True):
    system: str | None = None
    value: str | None = None


class Reference(Element, frozen=True):
    reference: str | None = None
    type: str | None = None
    identifier: Identifier | None = None
    display: str | None = None


class Quantity(Element, frozen=True):
    value: float | None = None
    comparator: str | None = None
    unit: str | None = None
    system: str | None = None
    code: str | None = None


class Period(Element, frozen=True):
    start: str | None = None
    end: str | None = None


class Meta(Element, frozen=True):
    version_id: str | None = None
    last_updated: str | None = None


class Resource(Element, frozen=True):
    resource_type: str
    id: str | None = None
    contained: tuple[dict[str, Any], ...] = ()


class Patient(Element, frozen=True):
    identifier: tuple[Identifier, ...] = ()


class Coded(Element, frozen=True):
    code: Concept = Concept()


class Outline(Coded, frozen=True):
    """What an Observation or a Condition is about, and which version it is. Even passing it over needs this."""

    component: tuple[Coded, ...] = ()
    subject: Reference | None = None
    meta: Meta = Meta()
    status: str | None = None
    verification_status: Concept = Concept()


class Measured(Element, frozen=True):
    """An Observation's own result, or that of one component."""

    value_codeable_concept: Concept = Concept()
    value_boolean: bool | None = None
    value_integer: int | None = None
    value_quantity: Quantity | None = None
    data_absent_reason: Concept | None = None
    interpretation: tuple[Concept, ...] = ()


class Observation(Element, frozen=True):
    status: str | None = None
    effective_date_time: str | None = None
    effective_instant: str | None = None
    effective_period: Period = Period()
    issued: str | None = None


class Condition(Element, frozen=True):
    onset_date_time: str | None = None
    onset_period: Period = Period()
    recorded_date: str | None = None


class Link(Element, frozen=True):
    relation: str


class Request(Element, frozen=True):
    method: str = ""
    url: str = ""


class Response(Element, frozen=True):
    status: str = ""


class Search(Element, frozen=True):
    mode: str = "match"


class BundleEntry(Element, frozen=True):
    modifier_extension: Any = None
    full_url: str | None = None
    resource: dict[str, Any] | None = None
    search: Search = Search()
    request: Request = Request()
    response: Response = Response()


class Bundle(Element, frozen=True):
    total: int | None = None
    link: tuple[Link, ...] = ()
    entry: tuple[BundleEntry, ...] = ()


class Issue(Element, frozen=True):
    severity: str
    code: str = ""


class OperationOutcome(Element, frozen=True):
    issue: tuple[Issue, ...] = ()
