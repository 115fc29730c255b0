"""Fitting a model to patient records."""

from collections.abc import Sequence
from typing import Unpack

from indicant.files.reading import Source, is_path
from indicant.records.cohort import Cohort
from indicant.records.model import FittedModel
from indicant.records.options import RecordOptions
from indicant.transport import Services
from indicant_api.evidence.v1.models_pb2 import FitRequest, FitResponse

OPTIONS = tuple(RecordOptions.__annotations__)


def fit(services: Services, records: Source | Sequence[Source], **options: Unpack[RecordOptions]) -> FittedModel:
    """Fit a model to patient records: a path, a polars or pandas frame, or a list of them.

    Options:
        disease: the column and the values of the diseased, as in `"num=1,2,3,4"`. Other values are healthy.
        questions: the columns to weigh. By default, all the others.
        count: a column with the number of patients that each row stands for.
        cut: the cut points of measurements, as in `{"Age": [45, 60]}`.
        missing: values that mean no answer, as in `{"chol": 0}`.
        dependence: `"auto"`, `"full"`, `"learned"` or `"none"`.
        skip_unlabelled: leave out records with no diagnosis, which otherwise stop the fit.
        each_disease: also weigh the values of `disease` against each other.
        prior: prior patients for each answer of a yes/no question, in each state. By default 1.
        level: the credibility of the intervals. By default 0.95.
        columns, sheet, decimal: the column names of a file without a header, a workbook's sheet, and the decimal mark.
    """
    cohort = Cohort(records, options)
    reply = cohort.send(services, FitRequest, FitResponse)
    sources = [source for source in cohort.sources if is_path(source)]
    return FittedModel.of(reply.model, reply.summary, cohort.level, cohort.remarks, sources)
