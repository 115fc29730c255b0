"""Input past each kind of limit is refused by the real services, embedded and remote, with the limit named."""

import pytest

from indicant.errors import InputError, LimitError
from indicant_api.coherence.v1.coherence_pb2 import CheckRequest, CheckResponse
from indicant_api.evidence.v1.models_pb2 import FitRequest, FitResponse
from indicant_api.evidence.v1.tables_pb2 import WeighTablesRequest, WeighTablesResponse


def model(lines):
    return CheckRequest(model=f"events A\n{lines}"), CheckResponse


def design(questions, answers):
    listed = [{"name": f"Q{number}", "answers": map(str, range(answers))} for number in range(questions)]
    return [FitRequest(design={"questions": listed})], FitResponse


OVER_LIMIT = {
    "16 MiB": lambda: model("#" * 2**24),
    "characters.*4,000,000": lambda: model("#" * 4_000_000),
    "50,000 statements": lambda: model("P(A) = 1\n" * 50_001),
    "100 levels": lambda: model(f"P({'(' * 101}A{')' * 101}) = 1"),
    "100 digits": lambda: model(f"P(A) = 0.{'1' * 101}"),
    "exponent.*300": lambda: model("P(A) = 1e-301"),
    "200 questions": lambda: design(questions=201, answers=2),
    "254 answers": lambda: design(questions=1, answers=255),
    "20,000 tables": lambda: (
        WeighTablesRequest(**dict.fromkeys(["tp", "fn", "fp", "tn"], bytes(8 * 20_001))),
        WeighTablesResponse,
    ),
}


@pytest.mark.parametrize("limit", OVER_LIMIT)
def test_input_over_a_limit_is_refused(services, limit):
    with pytest.raises((LimitError, InputError), match=limit):
        services.call(*OVER_LIMIT[limit]())
