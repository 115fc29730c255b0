"""What all results share: they are read from messages, frozen, and shown as text, HTML, JSON or a frame."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Self, dataclass_transform, get_args

from google.protobuf.message import Message

from indicant.display import Block, as_html, as_text

if TYPE_CHECKING:
    import polars

Reader = Callable[[Any], Any]

DEFAULT_LEVEL = 0.95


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
        unset, readers = _reading(cls, type(message))  # type: ignore[arg-type]
        read = {
            field.name: reader(value)
            for field, value in message.ListFields()
            if (reader := readers.get(field)) and field.name not in given
        }
        return cls(**unset | read | given)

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

        frame = polars.json_normalize([row.to_dict() for row in self.rows()], infer_schema_length=None)
        # A record that is None in only some rows has its fields' columns, and needs no empty one of its own.
        empty = [name for name, dtype in frame.schema.items() if dtype == polars.Null]
        return frame.drop(name for name in empty if any(other.startswith(f"{name}.") for other in frame.columns))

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
def _reading(cls: type[Record], message: type[Message]) -> tuple[dict[str, Any], dict[Any, Reader]]:
    """For the fields that a record shares with a message: their values when unset, and how to read them when set."""
    shared, empty = message.DESCRIPTOR.fields_by_name, message()
    readers = {shared[f.name]: _reader(shared[f.name], f.type) for f in _fields(cls) if f.name in shared}
    unset = {f.name: None if f.has_presence else read(getattr(empty, f.name)) for f, read in readers.items()}
    return unset, readers


def _reader(field: Any, annotation: Any) -> Reader:
    read: Reader
    if field.message_type and field.message_type.GetOptions().map_entry:
        return lambda pairs: dict(sorted(pairs.items()))
    if field.enum_type:
        prefix = field.enum_type.values[0].name.removesuffix("UNSPECIFIED")
        read = {value.number: value.name.removeprefix(prefix).lower() for value in field.enum_type.values[1:]}.get
    elif field.message_type:
        record = (get_args(annotation) or [annotation])[0]
        read = lambda part: record.from_message(part)  # noqa: E731 (a field that is always given may be no record)
    else:
        read = lambda value: value  # noqa: E731
    return (lambda items: tuple(map(read, items))) if field.is_repeated else read


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value
