"""The examples that HL7 publishes with FHIR R4."""

import json
import re
from collections import Counter

from indicant.diagnosis import QuestionEntry
from indicant.ehr.bindings import Binding
from indicant.ehr.bundles import entries
from indicant.ehr.charts import read_chart
from indicant.ehr.times import Clock
from indicant.errors import InputError
from indicant_api.evidence.v1.models_pb2 import Question


def results(node):
    """Every Observation and Condition, at any depth."""
    if isinstance(node, dict) and node.get("resourceType") in ("Observation", "Condition"):
        yield node
    for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from results(inner)


def questions(resources):
    """A question for each code borne: a measurement in its own unit, cut at 100, or else a yes/no question."""
    bindings = {}
    for part in (part for resource in resources for part in (resource, *resource.get("component", ()))):
        quantity = part.get("valueQuantity", {})
        kind = {"answers": ["low", "high"], "cuts": [100]} if quantity else {"answers": ["positive", "negative"]}
        for coding in part["code"].get("coding", ()):
            if "system" in coding and "code" in coding:
                code = f"{coding['system']}|{coding['code']}"
                entry = QuestionEntry(unit=quantity.get("code", quantity.get("unit")))
                bindings[code] = [Binding(Question(name=code, **kind), entry, "")]
    return bindings


def read(document):
    bindings = questions(results(document))
    return bindings, read_chart(entries(document, "example"), bindings, Clock(), "example")


def test_each_example_is_read_or_passed_over_with_a_reason(node_modules):
    texts = (file.read_bytes() for file in (node_modules / "hl7.fhir.r4.examples").glob("*.json"))
    documents = [json.loads(text) for text in texts if re.search(rb'"resourceType": ?"(Observation|Condition)"', text)]
    tally = Counter()
    for resource in results(documents):
        bindings, chart = read(resource)
        assert {result.question for result in chart.used + chart.passed_over} == set(bindings)
        assert all(result.reason for result in chart.passed_over)
        tally["used" if chart.used else "passed over" if bindings else "no code"] += 1
    assert tally.total() == 596
    assert tally["used"] > 400, tally

    for document in documents:
        try:
            read(document)
        except InputError as refusal:
            assert re.search("more than one patient|join all the pages|did not return all", str(refusal))


def test_the_examples_give_what_their_narratives_say(shared_data):
    def answers(name):
        _, chart = read(json.loads((shared_data / "fhir" / f"{name}.json").read_text()))
        found = {result.question: (result.answer, result.date) for result in chart.used}
        return found | {result.question: result.reason for result in chart.passed_over}

    assert answers("Observation-f206")["http://loinc.org|600-7"] == ("positive", "2013-03-11T10:28:00+01:00 (issued)")
    assert answers("Condition-example") == {"http://snomed.info/sct|39065001": ("positive", "2012-05-24")}
    pressure = answers("Observation-blood-pressure-dar")
    assert pressure["http://loinc.org|8480-6"] == ("high", "2012-09-17")
    assert "absent" in pressure["http://loinc.org|8462-4"]
