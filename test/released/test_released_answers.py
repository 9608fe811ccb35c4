"""What release 0.1.0 (commit f8b39d5) answered, its models and a model adapted from one still answer."""

import json
import lzma
import math
from pathlib import Path

import pytest
import toys

import phier

RELEASE = Path(__file__).parent / "0.1.0"
RECORDED = json.loads(lzma.decompress((RELEASE / "answers.json.xz").read_bytes()))


@pytest.fixture(scope="module")
def attributes():
    """Every model here shares its backbone, so each picture is encoded once."""
    model, features = phier.load_attributes(device="cpu", runtime="torch"), {}
    encode = model.backbone.encode_images

    def remembered(pixels):
        key = pixels.numpy().tobytes()
        return features.get(key) or features.setdefault(key, encode(pixels))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model.backbone, "encode_images", remembered)
        yield model


def as_released(name, scratch):
    """The shipped models have been trained anew, so the release's own are kept here."""
    if name == "household-fast":
        return toys.edited_model(
            RELEASE / "household", scratch, lambda content: content["architecture"].update(detector_size=384)
        )
    return RELEASE / name


@pytest.mark.parametrize("name", RECORDED["answers"])
def test_truths_reasons_and_probabilities(attributes, name, tmp_path):
    model = phier.load(as_released(name, tmp_path / "model"), "cpu", runtime="torch")
    for image, recorded in RECORDED["answers"][name].items():
        answers = model.ask(RELEASE / image, [query for query, *_ in recorded])
        assert [(one.query, one.truth.name, one.reason) for one in answers] == [
            (query, truth, reason) for query, truth, _, reason in recorded
        ], image
        expected = [math.nan if probability is None else probability for _, _, probability, _ in recorded]
        assert [one.probability for one in answers] == pytest.approx(expected, abs=1e-3, nan_ok=True), image


def test_descriptions(attributes):
    for image, recorded in RECORDED["descriptions"].items():
        best = attributes.describe(RELEASE / image)[: len(recorded)]
        assert [[one.attribute, one.object, pytest.approx(one.probability, abs=1e-3)] for one in best] == recorded
