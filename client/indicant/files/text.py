"""Reading text, and writing any file so that a failed run leaves the old one as it was."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from indicant.errors import InputError

FilePath = str | os.PathLike[str]


@contextmanager
def naming(path: FilePath, action: str = "read") -> Iterator[None]:
    """Turn the system's complaints about a file into errors that name it."""
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(str(path), 'is not UTF-8 text; save it again as UTF-8 (in Excel, "CSV UTF-8")') from None
    except OSError as error:
        raise InputError(str(path), f"cannot be {action}: {error.strerror or error}") from None


@contextmanager
def open_text(path: FilePath) -> Iterator[TextIO]:
    """A UTF-8 file, without its byte-order mark and with any line ends read as newlines."""
    with naming(path), Path(path).open(encoding="utf-8-sig") as file:
        yield file


def read_text(path: FilePath) -> str:
    with open_text(path) as file:
        return file.read()


def check_output(path: FilePath, inputs: Iterable[object] = ()) -> None:
    """Refuse an output that could not be written, or that is one of the `inputs` under any name."""
    output = Path(path)
    with naming(path, "written"):
        if not output.resolve().parent.is_dir():
            raise InputError(str(path), "cannot be written: its folder does not exist")
        if not output.exists():
            return
        if not output.is_file():
            raise InputError(str(path), "cannot be written: it is not an ordinary file")
        sources = (Path(source) for source in inputs if isinstance(source, str | os.PathLike))
        if any(source.exists() and source.samefile(output) for source in sources):
            raise InputError(str(path), "is also an input, which would be overwritten; choose another name")


@contextmanager
def replacing(path: FilePath, inputs: Iterable[object] = ()) -> Iterator[Path]:
    """A file to write, alone in a private folder. It takes the place of `path` only if the block ends well."""
    check_output(path, inputs)
    output = Path(path).resolve()
    with naming(path, "written"), tempfile.TemporaryDirectory(prefix=".indicant-", dir=output.parent) as folder:
        draft = Path(folder, Path(path).name)
        yield draft
        if output.exists():
            shutil.copymode(output, draft)
        draft.replace(output)


def write_text(path: FilePath, text: str, *, inputs: Iterable[object] = ()) -> None:
    with replacing(path, inputs) as draft:
        draft.write_text(text, encoding="utf-8")
