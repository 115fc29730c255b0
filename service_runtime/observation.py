"""What an operator sees of a server: JSON log lines and Prometheus metrics.

Neither holds anything from a request's body. Exceptions are logged by type and place, never by their text.
"""

import json
import logging
import re
import secrets
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from google.rpc import code_pb2
from google.rpc.status_pb2 import Status
from prometheus_client import Counter, Gauge, Histogram

from service_runtime.status import to_status

CALLS = Counter("indicant_calls", "Finished calls.", ["method", "code"])
SECONDS = Histogram(
    "indicant_call_seconds",
    "Time from a call's arrival to its answer.",
    ["method"],
    buckets=(0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100),
)
ADMITTED = Gauge("indicant_calls_admitted", "Calls at work or waiting in line.")

_server_log = logging.getLogger("indicant.server")
_call_log = logging.getLogger("indicant.calls")


class CallFailed(Exception):
    """A failure that has been logged, with the status to send."""

    def __init__(self, status: Status) -> None:
        self.status = status


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
        }
        if record.name in (_server_log.name, _call_log.name):
            line |= {"event": record.msg, **getattr(record, "fields", {})}
        else:  # a library's words may quote a request, so only their source is kept
            line |= {"event": "library", "logger": record.name, "place": f"{record.filename}:{record.lineno}"}
        if record.exc_info and (error := record.exc_info[1]):
            while error.__cause__:
                error = error.__cause__
            line["exception"] = type(error).__name__
            line["stack"] = [f"{frame.f_code.co_filename}:{at}" for frame, at in traceback.walk_tb(error.__traceback__)]
        return json.dumps(line)


def start_logging(level: str) -> None:
    """Send this process's logs and warnings to standard error, a JSON object a line."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    _server_log.setLevel(logging.INFO)
    _call_log.setLevel(level.upper())


def log(event: str, **fields: object) -> None:
    _server_log.info(event, extra={"fields": fields})


def request_id(offered: object) -> str:
    """The caller's `x-request-id` if it looks like one, or else a new one."""
    return offered if isinstance(offered, str) and re.fullmatch(r"[\w.-]{1,64}", offered) else secrets.token_hex(8)


@contextmanager
def observed(method: str, request_id: str) -> Iterator[None]:
    """Log and count one call. Any failure in it leaves as `CallFailed`."""
    start, code, fault = time.perf_counter(), "OK", None
    try:
        yield
    except Exception as error:
        status = to_status(error)
        code, fault = code_pb2.Code.Name(status.code), error if status.code == code_pb2.INTERNAL else None
        raise CallFailed(status) from None
    finally:
        seconds = time.perf_counter() - start
        CALLS.labels(method, code).inc()
        SECONDS.labels(method).observe(seconds)
        fields = {"request_id": request_id, "method": method, "code": code, "seconds": round(seconds, 6)}
        level = logging.ERROR if fault else logging.INFO if code == "OK" else logging.WARNING
        _call_log.log(level, "call", extra={"fields": fields}, exc_info=fault)
