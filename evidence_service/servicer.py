"""The evidence service: which handler answers each call."""

from evidence_service.comparison.handler import compare
from evidence_service.models.handlers import assess, describe, enclose, fit, score
from evidence_service.tables.handlers import trace, weigh, weigh_tables
from indicant_api.evidence.v1 import evidence_pb2
from service_runtime.service import Service

SERVICE = Service(
    evidence_pb2.DESCRIPTOR.services_by_name["EvidenceService"],
    {
        "Weigh": weigh,
        "WeighTables": weigh_tables,
        "Trace": trace,
        "Compare": compare,
        "Fit": fit,
        "Describe": describe,
        "Assess": assess,
        "Score": score,
        "Enclose": enclose,
    },
)
