"""The profiles that a gateway serves, each named after its file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from indicant.diagnosis import FittedProfile, diagnose, fit_profile, load_profile
from indicant.ehr.bindings import Bindings, bind
from indicant.errors import InputError
from indicant.transport import Services
from service_runtime.errors import NotFound


class Served(NamedTuple):
    name: str
    fitted: FittedProfile
    bindings: Bindings


class Catalogue:
    """Reads and checks every profile at once, so that a bad one stops the start."""

    def __init__(self, services: Services, paths: Sequence[Path]) -> None:
        self._served: dict[str, Served] = {}
        for path in paths:
            if path.stem in self._served:
                raise InputError(str(path), f"another profile is already named {path.stem}")
            fitted = fit_profile(services, load_profile(path))
            fitted.require_coherent()
            self._served[path.stem] = Served(path.stem, fitted, bind(fitted))
            diagnose(services, fitted.profile, {})  # the first caller does not wait for imports and caches

    def __iter__(self) -> Iterator[Served]:
        return iter(self._served.values())

    def __getitem__(self, name: str) -> Served:
        if name not in self._served:
            raise NotFound(f"no profile has that name; there are: {', '.join(self._served)}")
        return self._served[name]
