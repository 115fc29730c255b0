"""What all results share: they are read from messages, frozen, and shown as text, HTML, JSON or a frame."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Self, dataclass_transform, get_args

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from indicant.display import Block, as_html, as_text

if TYPE_CHECKING:
    import polars


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(dataclasses.field,))
class Record:
    """A frozen dataclass whose field names are its JSON keys. Fields with `repr=False` stay out of the JSON."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def from_message(cls, message: Message, **given: Any) -> Self:
        """Each field not `given` comes from the message's field of the same name.

        Unset fields become None, repeated ones tuples, and enum values their lower-case word, as in `seek_evidence`.
        """
        read = {
            field.name: _read(message, field, record)
            for field, record in _shared_fields(cls, type(message))  # type: ignore[arg-type]
            if field.name not in given
        }
        return cls(**read, **given)

    def to_dict(self) -> dict[str, Any]:
        return {field.name: _plain(getattr(self, field.name)) for field in _fields(type(self)) if field.repr}


class Result(Record):
    """The answer to one call."""

    def view(self) -> Iterable[Block]:
        """What a reader sees."""
        raise NotImplementedError

    def rows(self) -> Iterable[Record]:
        """The rows of `to_frame`."""
        return [self]

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), ensure_ascii=False, allow_nan=False)

    def to_frame(self) -> "polars.DataFrame":
        """The main table as a polars frame, with nested names joined by dots."""
        import polars

        return polars.json_normalize([row.to_dict() for row in self.rows()], infer_schema_length=None)

    def __str__(self) -> str:
        return as_text(self.view())

    def _repr_html_(self) -> str:
        return as_html(self.view())


class Posterior(Record):
    """A quantity's posterior mean, SD and equal-tailed credible interval. What does not exist is None."""

    mean: float | None
    sd: float | None
    lower: float | None
    upper: float | None


class Interval(Record):
    lower: float
    upper: float


def _fields(cls: Any) -> tuple[dataclasses.Field[Any], ...]:
    return dataclasses.fields(cls)


@cache
def _shared_fields(cls: type[Record], message: type[Message]) -> list[tuple[FieldDescriptor, Any]]:
    """The message's fields that the record has too, each with the record class that its annotation names."""
    known = message.DESCRIPTOR.fields_by_name
    return [(known[f.name], (get_args(f.type) or [f.type])[0]) for f in _fields(cls) if f.name in known]  # type: ignore[misc]


def _read(message: Message, field: FieldDescriptor, record: Any) -> Any:
    value = getattr(message, field.name)
    if isinstance(value, Mapping):
        return dict(sorted(value.items()))
    if field.is_repeated:
        return tuple(_convert(item, field, record) for item in value)
    return None if field.has_presence and not message.HasField(field.name) else _convert(value, field, record)


def _convert(value: Any, field: FieldDescriptor, record: Any) -> Any:
    if field.enum_type:
        prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
        return field.enum_type.values_by_number[value].name.removeprefix(prefix).lower() if value else None
    return record.from_message(value) if field.message_type else value


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
