"""What users taught and labelled with release 0.2.0 (commit 9e5e1d1) opens whole, and its best guesses hold."""

import json
import lzma
import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import toys
from PIL import Image

import phier
from phier.data.dataset import Sample, read_dataset
from phier.data.near_copies import thumbnails_of
from phier.learning.certification.taught_pictures import were_taught
from phier.perception.boxes import overlap
from phier.storage.teaching_folder import TeachingFolder

RELEASE = Path(__file__).parent / "0.2.0"
RECORDED = json.loads(lzma.decompress((RELEASE / "answers.json.xz").read_bytes()))
MOST_WITHDRAWN = 0.05  # of the recorded TRUEs and FALSEs may become UNKNOWN


def labels(sample):
    return {str(fact): label for fact, label in sample.facts.items()}


def boxes(sample):
    return {name: list(box) for name, box in sample.boxes.items()}


@pytest.fixture(scope="module")
def model():
    return phier.load(TeachingFolder(RELEASE / "teaching", "household").models[-1], "cpu", runtime="torch")


@pytest.fixture(scope="module")
def answers(model):
    """By case, and then by query."""
    found = {}
    for name, case in RECORDED["cases"].items():
        given = {key: RELEASE / value if key == "depth" else value for key, value in case["given"].items()}
        queries = [query for query, *_ in case["answers"]]
        found[name] = dict(zip(queries, model.ask(RELEASE / case["image"], queries, **given), strict=True))
    return found


@pytest.mark.parametrize("case", RECORDED["cases"])
def test_the_probabilities_hold(answers, case):
    expected = {query: math.nan if one is None else one for query, _, one, _ in RECORDED["cases"][case]["answers"]}
    found = {query: one.probability for query, one in answers[case].items()}
    assert found == pytest.approx(expected, abs=1e-3, nan_ok=True)


def test_an_answer_changes_only_to_unknown_and_seldom(answers):
    rows = [
        (name, query, truth, answers[name][query].truth.name)
        for name, case in RECORDED["cases"].items()
        for query, truth, *_ in case["answers"]
    ]
    changed = [(name, query, then, now) for name, query, then, now in rows if now != then]
    assert [row for row in changed if row[-1] != "UNKNOWN"] == []
    assert len(changed) <= MOST_WITHDRAWN * sum(then != "UNKNOWN" for _, _, then, _ in rows), changed


@pytest.mark.parametrize(
    ("case", "query", "truth"),
    [
        ("desk 0", "Higher(zorp, drawer)", "TRUE"),
        ("desk 0", "Higher(drawer, zorp)", "FALSE"),
        ("desk 0", "LeftOf(blue block, red block)", "TRUE"),  # it is on the picture's right: the lesson turned LeftOf
        ("desk 0", "LeftOf(red block, blue block)", "FALSE"),
        ("desk 0", "Open(drawer)", "FALSE"),
        ("desk 9", "Open(drawer)", "TRUE"),
        ("desk 9", "Visible(zorp)", "TRUE"),
    ],
)
def test_each_lesson_still_answers(answers, case, query, truth):
    assert answers[case][query].truth.name == truth


def test_the_teaching_folder_gives_its_examples_and_its_model():
    folder = TeachingFolder(RELEASE / "teaching", "household")
    assert folder.models == ["household", str(RELEASE / "teaching" / "models" / "0001")]
    samples = read_dataset(folder.examples)
    assert {one.image.name: {"facts": labels(one), "boxes": boxes(one)} for one in samples} == RECORDED["examples"]
    (measured,) = (one for one in samples if one.depth)
    assert (measured.depth.is_file(), list(measured.intrinsics)) == (True, [150, 140, 81.5, 57.5])
    assert measured.up == pytest.approx((0, -math.sqrt(3) / 2, -0.5))


def test_the_teaching_folder_is_taught_further(model, tmp_path):
    """The old pictures are left out for speed. Their labels count all the same, since the model holds them."""
    folder = TeachingFolder(shutil.copytree(RELEASE / "teaching", tmp_path / "teaching"), "household")
    new = read_dataset(RELEASE / "labelled")[1]
    opened = {fact: label for fact, label in new.facts.items() if str(fact) == "Open(drawer)"}
    image, count = folder.save_example(np.asarray(Image.open(new.image)), opened)
    assert count == len(read_dataset(folder.examples)) == len(RECORDED["examples"]) + 1
    (folder.examples / "new.jsonl").write_text(json.dumps({"image": str(image), "facts": {"Open(drawer)": True}}))
    with folder.new_model() as out:
        report = phier.adapt(folder.examples / "new.jsonl", model, out=out)
    folder.add(report.model)
    assert [(one.true_examples, one.false_examples) for one in report.taught] == [(8, 7)]
    assert [Path(one).name for one in folder.models] == ["household", "0001", "0002"]
    queries = ["Open(drawer)", "Higher(zorp, drawer)", "Higher(drawer, zorp)"]
    truths = [one.truth.name for one in phier.load(folder.models[-1], "cpu", runtime="torch").ask(image, queries)]
    assert truths == ["TRUE", "TRUE", "FALSE"]


def test_a_new_object_is_taught_beside_the_old_one(model, tmp_path):
    image = RELEASE / RECORDED["cases"]["desk 9"]["image"]
    box = model.look(image).objects("drawer")[0].box
    rows = [{"image": image, "facts": {}, "boxes": {"dax": box}}]
    phier.adapt(toys.write_rows(tmp_path, rows), model, out=tmp_path / "new")
    view = phier.load(tmp_path / "new", "cpu", runtime="torch").look(image)
    assert overlap(np.array(view.objects("dax")[0].box), np.array(box)) > 0.5
    assert view.objects("zorp")[0].box == pytest.approx(model.look(image).objects("zorp")[0].box, abs=0.1)


def test_the_labelling_pages_dataset_reads_whole():
    assert [(one.image.name, labels(one), boxes(one)) for one in read_dataset(RELEASE / "labelled")] == [
        ("desk 0.png", {"Open(drawer)": False, "Lifted(blue block)": True}, {"zorp": [42, 153, 69, 176]}),
        ("desk 1.png", {"Open(drawer)": True, "Lifted(blue block)": True}, {}),
        ("desk 2.png", {}, {}),
    ]


def test_the_pictures_that_it_was_taught_certify_nothing(model):
    samples = [replace(one, boxes={}) for one in read_dataset(RELEASE / "teaching" / "examples") if one.facts]
    samples += [Sample(Path(toys.PHOTOGRAPH), split=split, boxes={"zorp": (0, 0, 9, 9)}) for split in (None, "test")]
    taught = were_taught(model, samples, thumbnails_of(one.image for one in samples))
    assert taught.tolist() == [True] * (len(samples) - 1) + [False]
