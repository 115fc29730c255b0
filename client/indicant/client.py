"""The Python client: every operation, bound to one way of reaching the services."""

from typing import Self

from indicant.coherence import bounds, check, restrict
from indicant.diagnosis import diagnose, export
from indicant.ehr import diagnose_fhir
from indicant.records.comparing import compare
from indicant.records.fitting import fit
from indicant.records.model import load_model
from indicant.report.operations import report
from indicant.scoring.operations import score
from indicant.tables.operations import weigh
from indicant.transport import Credentials, Services, awaitable


class Client(Services):
    """What `connect` returns. One client can serve all of a program's threads."""

    weigh = weigh
    fit = fit
    load_model = load_model
    compare = compare
    score = score
    check = check
    bounds = bounds
    restrict = restrict
    diagnose = diagnose
    diagnose_fhir = diagnose_fhir
    export = export
    report = report

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient(Services):
    """The same operations to await. It takes the arguments of `connect`. Cancelling a task cancels its calls."""

    weigh = awaitable(weigh)
    fit = awaitable(fit)
    load_model = awaitable(load_model)
    compare = awaitable(compare)
    score = awaitable(score)
    check = awaitable(check)
    bounds = awaitable(bounds)
    restrict = awaitable(restrict)
    diagnose = awaitable(diagnose)
    diagnose_fhir = awaitable(diagnose_fhir)
    export = awaitable(export)
    report = awaitable(report)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()


def connect(
    *,
    evidence: str | None = None,
    coherence: str | None = None,
    timeout: float | None = None,
    credentials: Credentials | None = None,
) -> Client:
    """A client. A service with no address runs embedded, in this process.

    An address is `HOST:PORT`, or several with commas between them. `timeout` is the seconds that each call may take.
    What is not given comes from the INDICANT_ environment variables.
    """
    return Client(evidence=evidence, coherence=coherence, timeout=timeout, credentials=credentials)
