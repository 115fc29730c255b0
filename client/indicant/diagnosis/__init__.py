"""A diagnosis from a profile: the evidence service's estimate beside the coherence service's bounds."""

from indicant.diagnosis.fitted import FittedProfile, export, fit_profile
from indicant.diagnosis.patients import bound_patients, diagnose
from indicant.diagnosis.profile import Profile, QuestionEntry, load_profile
from indicant.diagnosis.result import Diagnosis

__all__ = [
    "Diagnosis",
    "FittedProfile",
    "Profile",
    "QuestionEntry",
    "bound_patients",
    "diagnose",
    "export",
    "fit_profile",
    "load_profile",
]
