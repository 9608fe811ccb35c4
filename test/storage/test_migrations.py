"""A format 1 model gets the thresholds that the code held then, and a model's own thresholds are obeyed."""

import json

import pytest
import toys

import phier
from phier.core.names import COLOURS, colour_of
from phier.predicates.model_info import ModelInfo
from phier.storage.migrations import model_from_format_1, model_from_format_2
from phier.storage.model_folder import read_model

RELEASE = toys.ROOT / "test" / "released" / "0.1.0"
ADAPTED = RELEASE / "teaching" / "models" / "0001"


def test_it_gets_the_values_of_the_model_that_it_was_adapted_from():
    old, base = (read_model(folder, ModelInfo)[0] for folder in (ADAPTED, RELEASE / "household"))
    assert json.loads((ADAPTED / "model.json").read_text())["format_version"] == 1
    assert (old.finding, old.judging) == (base.finding, base.judging)


def test_lessons_about_nouns_with_a_colour_word_still_apply():
    content = json.loads((ADAPTED / "model.json").read_text())
    del content["format_version"], content["weights_sha256"]
    content["calibration"]["leniency"] = {"black pepper": 1.0, "black cup": 1.0}
    content["readouts"][0]["signature"]["arguments"] = [["* juice carton", "* an"]]
    info = ModelInfo.model_validate(model_from_format_2(model_from_format_1(content)))
    assert COLOURS[colour_of("black pepper", info.finding.colours)] == "black"
    covered = (
        info.readouts[0].signature.covers(info.vocabulary.spelt([name]))
        for name in ("orange juice carton", "an orange", "carton")
    )
    assert list(covered) == [True, True, False]


def test_a_threshold_in_the_folder_is_obeyed(household, tmp_path):
    view = household.look(toys.PHOTOGRAPH)
    strict = toys.edited_model(
        "household", tmp_path / "strict", lambda content: content["finding"]["chances"]["odds"].update(present_bias=-50)
    )
    assert view.objects("hat") != phier.load(strict, "cpu").view(view.scene.frame).objects("hat") == []


@pytest.mark.parametrize(
    ("finding", "cause"),
    [
        ({"detectors": ["proposals"]}, "needs architecture.detector"),
        ({"detectors": ["zero-shot"]}, "zero_shot names a model"),
        ({"segmenter": "colour-cut"}, "needs the open encoder"),
        ({"segmentor": "box"}, "no such key"),
    ],
)
def test_parts_that_do_not_fit_are_refused(tmp_path, finding, cause):
    with pytest.raises(phier.PhierError, match=cause):
        phier.load(toys.edited_model("calvin", tmp_path / "model", lambda content: content["finding"].update(finding)))
