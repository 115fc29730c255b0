import pytest

from coherence_service.language import tokens
from indicant import IncoherentError, InputError, load_profile
from indicant.coherence import bounds, check
from indicant.diagnosis import diagnose, export, statements
from indicant.records.fitting import fit
from tests.client.agreement import assert_agree
from tests.client.diagnosis.entries import BILIARY, table


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"top": "prevalence = 0.6\ntreshold = 1"}, "unknown key treshold"),
        ({"top": ""}, "needs the key `prevalence`"),
        ({"top": "prevalence = '60%'"}, "prevalence: expected"),
        ({"top": "prevalence = 0,6"}, "not valid TOML.*line 2"),
        ({"top": "prevalence = 82"}, "profile.toml, prevalence: must lie between 0 and 1"),
        ({"top": "prevalence = nan"}, "profile.toml, prevalence"),
        ({"top": "prevalence = [0.7, 0.5]"}, "profile.toml, prevalence"),
        ({"top": "prevalence = 0.6\nthresholds = [0.9, 0.1]"}, "profile.toml, thresholds"),
        ({"body": table("T", fn=-5)}, "study 1, fn: "),
        ({"body": table("T") + "thresholds = [0.1, 0.9]"}, "study 1: thresholds belongs at the top"),
        ({"body": BILIARY + "cuts = 3"}, "study 1: has the unknown key cuts"),
        ({"body": BILIARY.replace("biliary", "absent")}, "study 1: .*absent.csv"),
        ({"body": "[[study]]\nname = 'x'"}, "study 1: needs records"),
        ({"body": BILIARY + table("test1")}, "study 2: its question test1 is also in study 1"),
        ({"body": table("Test1") + BILIARY}, "study 2: its question Test1 is also in study 1"),
        ({"body": BILIARY + BILIARY}, "study 2: its question Test1 is also in study 1"),
        ({"body": table("d")}, "is also the disease"),
        ({"body": BILIARY + "[question.Test3]\ncost = 1"}, "question.Test3: is not one of the profile's questions"),
        ({"body": BILIARY + "[question.Test1]\ncots = 1"}, "question.Test1: has the unknown key cots"),
        ({"body": BILIARY + "[question.Test1]\ncost = -1"}, "cost"),
        ({"body": BILIARY, "knowledge": "# one\nP(Tset1 | D) >= 0.5"}, "knowledge line 2, column 3: .*Test1"),
    ],
)
def test_faults_name_their_place_and_cause(services, profile, parts, message):
    with pytest.raises(InputError, match=message):
        export(services, profile(**parts))


def test_a_profile_from_a_windows_editor(services, profile, tmp_path):
    clean = profile(BILIARY, knowledge="P(Test1 | D) >= 0.8\nP(Test2 | D) >= 0.5\n")
    saved = tmp_path / "saved.toml"
    saved.write_bytes(b"\xef\xbb\xbf" + clean.path.read_bytes().replace(b"\n", b"\r\n"))
    assert export(services, load_profile(saved)) == export(services, clean)


def test_a_stored_model_stands_for_its_records(services, profile, tmp_path):
    fit(services, tmp_path / "biliary.csv", disease="state=intrahepatic", count="children").save(tmp_path / "m.json")
    stored, fresh = (diagnose(services, profile(b), {"Test2": "+"}) for b in ("[[study]]\nmodel = 'm.json'", BILIARY))
    assert stored.estimate == fresh.estimate
    assert_agree(stored.bounds.to_dict(), fresh.bounds.to_dict())


def test_the_exported_model_gives_the_diagnosis_bounds(services, profile):
    loaded = profile(BILIARY)
    [asked] = bounds(services, export(services, loaded), "P(D | Test1 and not Test2)").bounds
    given = diagnose(services, loaded, {"Test1": "positive", "Test2": "negative"}).bounds
    assert (given.lower, given.upper) == pytest.approx((asked.lower, asked.upper), abs=1e-9)


@pytest.mark.parametrize("name", ["not", "P", "chest pain", 'a "b" # c\\', "5-HT", "胸痛", "x\nP(D) = 0"])
def test_any_name_stays_a_name(services, profile, name):
    plain = diagnose(services, profile(table("T")), {"T": "yes"})
    assert_agree(diagnose(services, profile(table(name)), {name: "yes"}).bounds.to_dict(), plain.bounds.to_dict())


def test_the_client_quotes_every_reserved_word():
    assert set(tokens.RESERVED) <= statements.RESERVED


def test_data_against_the_literature_is_a_conflict(services, profile):
    loaded = profile(BILIARY, knowledge="P(Test1 | D) <= 0.5")
    assert check(services, loaded).verdict == "incoherent"
    with pytest.raises(IncoherentError, match=r"(?s)study biliary.csv: +P\(Test1 \| D\).*knowledge line 1:"):
        diagnose(services, loaded, {"Test2": "positive"})
