"""From FHIR JSON to its resources, one by one. Input that is only a part of what was asked for is refused."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import msgspec

from indicant.ehr.resources import Bundle, BundleEntry, OperationOutcome, Resource
from indicant.errors import InputError

MAX_NESTING = 16
RESULT_KINDS = ("Observation", "Condition")
CUT_SHORT = ("incomplete", "too-costly", "timeout")  # servers report these as mere warnings

Shape = TypeVar("Shape")


class IncompleteChart(InputError):
    """Results may be missing from the input, the latest among them."""


class Entry(NamedTuple):
    """One resource and where it was found. One that a Bundle deletes has no content."""

    place: str
    kind: str
    id: str | None
    content: dict[str, Any]
    full_url: str | None = None
    contained: bool = False

    @property
    def reference(self) -> str | None:
        """The name that all its versions share."""
        return None if self.contained else f"{self.kind}/{self.id}" if self.id else self.full_url

    def read(self, shape: type[Shape]) -> Shape:
        return shaped(self.content, shape, self.place)


def parse_json(text: str | bytes, place: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        raise InputError(place, str(error)) from None
    except UnicodeError:
        raise InputError(place, "is not UTF-8") from None
    except RecursionError:
        raise InputError(place, "is nested too deeply") from None


def shaped(content: object, shape: type[Shape], place: str) -> Shape:
    """The JSON in the given shape. The error names the element and the types, and no value."""
    try:
        return msgspec.convert(content, shape)
    except msgspec.ValidationError as error:
        raise InputError(place, f"is malformed: {error}") from None
    except UnicodeError:
        raise InputError(place, "is malformed: it holds text that is not Unicode") from None


def entries(content: Any, place: str, full_url: str | None = None, depth: int = 0) -> Iterator[Entry]:
    """Every resource of a Bundle and of the Bundles within it; or the one resource."""
    resource = shaped(content, Resource, place)
    if resource.resource_type == "Bundle":
        if depth >= MAX_NESTING:
            raise InputError(place, f"Bundles are nested more than {MAX_NESTING} deep")
        for number, entry in enumerate(_whole(shaped(content, Bundle, place), place).entry):
            yield from _within(entry, f"{place}, entry[{number}]", depth + 1)
    elif resource.resource_type == "OperationOutcome":
        issues = shaped(content, OperationOutcome, place).issue
        if not depth or any(issue.severity in ("error", "fatal") or issue.code in CUT_SHORT for issue in issues):
            raise IncompleteChart(place, "is an OperationOutcome: the server did not return all the results")
    else:
        yield Entry(place, resource.resource_type, resource.id, content, full_url)
        for number, inner in enumerate(resource.contained):
            if inner.get("resourceType") in RESULT_KINDS:
                yield Entry(f"{place}, contained[{number}]", inner["resourceType"], None, inner, contained=True)


def _whole(bundle: Bundle, place: str) -> Bundle:
    if any(link.relation in ("next", "previous", "prev") for link in bundle.link):
        raise IncompleteChart(place, "is one page of several; join all the pages into one Bundle")
    if (bundle.total or 0) > sum(entry.search.mode not in ("include", "outcome") for entry in bundle.entry):
        raise IncompleteChart(place, "holds fewer entries than its `total`; join all the pages into one Bundle")
    return bundle


def _within(entry: BundleEntry, place: str, depth: int) -> Iterator[Entry]:
    if entry.modifier_extension:
        raise InputError(place, "has a modifier extension, which may change its meaning")
    if entry.request.method == "DELETE":
        kind, _, name = "/".join(entry.request.url.partition("/_history/")[0].split("/")[-2:]).partition("/")
        if kind in RESULT_KINDS:
            yield Entry(place, kind, name, {})
    elif entry.response.status.startswith(("4", "5")):
        raise IncompleteChart(place, "is a request that failed: the server did not return all the results")
    elif entry.resource is not None:
        yield from entries(entry.resource, place, entry.full_url, depth)
