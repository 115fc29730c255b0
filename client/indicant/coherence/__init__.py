"""Models in the `.prob` language: whether they can hold, what they imply, and why."""

from indicant.coherence.operations import bounds, check, restrict
from indicant.coherence.reasons import Conflict, Repair
from indicant.coherence.verdicts import Bound, Bounds, Judgement, Restriction

__all__ = ["Bound", "Bounds", "Conflict", "Judgement", "Repair", "Restriction", "bounds", "check", "restrict"]
