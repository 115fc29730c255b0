"""The optional parts of an installation."""

from importlib.util import find_spec

from indicant.errors import InputError

MODULES = {"report": ("jinja2", "matplotlib"), "ehr": ("cryptography", "jwt", "starlette", "uvicorn")}


def require_extra(extra: str, needed_by: str) -> None:
    if not all(map(find_spec, MODULES[extra])):
        raise InputError("", f"{needed_by} needs the {extra} extra: pip install 'indicant[{extra}]'")
