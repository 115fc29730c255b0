"""Clinical times. FHIR's may be a year, a month, a day, an instant or a period, so each is a span."""

import calendar
import math
import re
import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from isodate import Duration

from indicant.errors import InputError

DAY = 86_400
EASTERNMOST_ZONE = 14 * 3600
CLOCK_SKEW = 300

_DATE_TIME = re.compile(
    r"(\d{4})(?:-(\d\d)(?:-(\d\d)(T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?)?)?", re.ASCII
)


class Span(NamedTuple):
    """A time in seconds since 1970. One that names no zone has no `offset`, and is placed as if in UTC."""

    start: float
    end: float
    complete: float
    """The earliest moment by which the result may have been complete; its age is counted from here."""
    offset: float | None
    text: str | None

    def precedes(self, other: "Span") -> bool:
        """Whether this is certainly the earlier. A date is compared with the other's day, as written and in UTC."""
        if (self.offset is None) == (other.offset is None) or math.isinf(self.end - other.start):
            return self.end < other.start
        return (self.end + max(self.offset or 0, 0)) // DAY < (other.start + min(other.offset or 0, 0)) // DAY

    def follows(self, moment: float) -> bool:
        """Whether this is after the moment in whichever zone it was written, by more than clocks differ."""
        return self.complete > moment + (EASTERNMOST_ZONE if self.offset is None else CLOCK_SKEW)

    def noted(self, remark: str) -> "Span":
        return self._replace(text=f"{self.text} ({remark})")


UNDATED = Span(-math.inf, math.inf, -math.inf, None, None)
UNREADABLE = UNDATED._replace(text="unreadable")


def parse_time(text: str) -> Span:
    """A FHIR date, dateTime or instant. Anything else is a ValueError."""
    if not (found := _DATE_TIME.fullmatch(text)):
        raise ValueError("not a FHIR date")
    year, month, day, clock = found.groups()
    first = datetime.fromisoformat(f"{year}-{month or '01'}-{day or '01'}{clock or ''}")
    start = first.replace(tzinfo=first.tzinfo or UTC).timestamp()
    if clock:
        offset = first.utcoffset()
        return Span(start, start, start, None if offset is None else offset.total_seconds(), text)
    days = 1 if day else calendar.monthrange(first.year, first.month)[1] if month else 365 + calendar.isleap(first.year)
    return Span(start, start + days * DAY - 0.001, start, None, text)


def parse_period(start: str | None, end: str | None) -> Span | None:
    """A Period. One with a single limit is taken at that limit."""
    if start is None or end is None or start == end:
        only = start or end
        return parse_time(only) if only else None
    first, last = parse_time(start), parse_time(end)
    if last.precedes(first):
        raise ValueError("the period ends before it starts")
    offset = None if first.offset is None else last.offset
    return Span(first.start, max(first.start, last.end), max(first.start, last.start), offset, f"{start} to {end}")


class Clock:
    """The moment for which a chart is read: now, or `as_of`. A date means its end, and no zone means UTC."""

    def __init__(self, as_of: datetime | str | None = None) -> None:
        self.now = time.time()
        try:
            given = None if as_of is None else parse_time(as_of if isinstance(as_of, str) else as_of.isoformat())
            self.as_of = given.end if given else self.now
            self.is_past = self.as_of < self.now
            self.moment = datetime.fromtimestamp(self.as_of, UTC)
        except (ValueError, OverflowError, AttributeError):
            raise InputError("as_of", "must be a date or a time, such as 2026-03-02T09:30:00+01:00") from None

    def before(self, age: timedelta | Duration) -> float:
        try:
            earlier: datetime = self.moment - age
        except (ValueError, OverflowError):  # before the year 1
            return -math.inf
        return earlier.timestamp()

    def __str__(self) -> str:
        return self.moment.strftime("%Y-%m-%dT%H:%M:%SZ").zfill(20)
