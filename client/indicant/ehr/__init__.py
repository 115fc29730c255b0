"""Diagnoses from electronic health records: FHIR R4 in, a RiskAssessment or a CDS Hooks card out."""

from indicant.ehr.bulk import is_bulk, read_bulk
from indicant.ehr.diagnosing import ChartDiagnosis, diagnose_fhir

__all__ = ["ChartDiagnosis", "diagnose_fhir", "is_bulk", "read_bulk"]
