"""The names that `import indicant` offers."""

from indicant.client import AsyncClient, Client, connect
from indicant.coherence import Bounds, Judgement, Restriction
from indicant.diagnosis import Diagnosis, Profile, load_profile
from indicant.ehr import ChartDiagnosis
from indicant.errors import IncoherentError, IndicantError, InputError, LimitError, UnavailableError
from indicant.records.comparing import Comparison
from indicant.records.model import FittedModel
from indicant.report.operations import Report
from indicant.scoring.summary import ScoreSummary
from indicant.tables.weighing import Weighing
from indicant.transport import Credentials

__all__ = [
    "AsyncClient", "Bounds", "ChartDiagnosis", "Client", "Comparison", "Credentials", "Diagnosis", "FittedModel",
    "IncoherentError", "IndicantError", "InputError", "Judgement", "LimitError", "Profile", "Report",
    "Restriction", "ScoreSummary", "UnavailableError", "Weighing", "connect", "load_profile",
]  # fmt: skip
