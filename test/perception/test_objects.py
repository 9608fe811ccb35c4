"""The objects that a view lists: found by the default model, by trained masks, and given."""

import json
from itertools import combinations

import numpy as np
import pytest
import toys
from PIL import Image

import phier
from phier import Truth
from phier.cli import main
from phier.core.images import read_image
from phier.core.names import colour_of
from phier.core.observation import box_around
from phier.perception.boxes import overlap

HAT, FLAG = (130, 20, 390, 180), (0, 0, 130, 400)


def middle_within(box, outer):
    return outer[0] <= (box[0] + box[2]) / 2 <= outer[2] and outer[1] <= (box[1] + box[3]) / 2 <= outer[3]


@pytest.fixture(scope="module")
def twins(household):
    picture = read_image(toys.PHOTOGRAPH)
    return household.look(np.hstack([picture, picture[:, ::-1]]))


def test_two_of_a_kind_are_listed_and_numbered_from_the_left(twins):
    hats = twins.objects("Hat")
    left, right = sorted(hats, key=lambda one: one.id)
    assert (str(left), str(right), hats[0].score >= hats[1].score >= 0.4) == ("hat#1", "hat#2", True)
    assert middle_within(left.box, HAT) and middle_within(right.box, (1024 - HAT[2], HAT[1], 1024 - HAT[0], HAT[3]))
    assert (left.mask.shape, left.mask.dtype, left.position) == ((600, 1024), bool, None)
    assert middle_within(box_around(left.mask), HAT)
    assert (twins.objects("hat#2"), twins.objects("hat#3"), twins.objects("giraffe")) == ([right], [], [])


def test_answers_name_the_one_that_they_are_about(twins):
    ordered, some, visible, absent = twins.ask(
        ["LeftOf(hat#1, hat#2)", "RightOf(any hat, hat#1)", "Visible(hat)", "Visible(giraffe)"]
    )
    assert [one.truth.name for one in (ordered, some, visible, absent)] == ["TRUE", "TRUE", "TRUE", "FALSE"]
    assert [one.id for one in some.objects] == [2, 1]


def test_a_noun_with_a_colour_word_is_not_held_to_that_colour(household):
    names = household.info.vocabulary.spelt(["orange juice carton", "black pepper", "an orange", "orange hat"])
    assert [colour_of(name, household.info.finding.colours) for name in names] == [-1, -1, -1, 1]


def test_all_that_is_in_view_is_listed_once(twins):
    found = twins.objects()
    assert {"hat", "glasses"} <= {one.name for one in found}
    assert [one.name for one in found].count("hat") == 2
    assert all(twins.ask(f"Visible({one})")[0].truth is Truth.TRUE for one in found)
    assert max(overlap(np.array(a.box), np.array(b.box)) for a, b in combinations(found, 2)) <= 0.5


def test_given_objects_are_not_searched_for(household, monkeypatch):
    monkeypatch.setattr(household.parts.lexicon.detector, "propose", None)
    mask = np.zeros((600, 512), bool)
    mask[20:180, 130:390] = True
    left, right = household.ask(
        toys.PHOTOGRAPH, ["LeftOf(zorp, dax)", "(left-of dax zorp)"], {"Zorp": FLAG, "dax": mask}
    )
    assert (left.truth, right.truth) == (Truth.TRUE, Truth.FALSE)
    assert [(one.name, one.id, one.score, one.box) for one in left.objects] == [
        ("zorp", 1, 1, FLAG),
        ("dax", 1, 1, HAT),
    ]
    assert np.array_equal(left.objects[1].mask, mask)

    monkeypatch.setattr(household.backbone, "encode_images", None)  # other objects in the same picture need no pass
    assert household.ask(toys.PHOTOGRAPH, "LeftOf(zorp, dax)", {"zorp": HAT, "dax": FLAG})[0].truth is Truth.FALSE


def test_trained_masks_give_boxes_and_split_into_their_pieces(toy):
    picture = np.full((64, 64, 3), 120, np.uint8)
    picture[4:16, 4:16] = picture[44:56, 40:52] = toys.COLOURS["red box"]
    view = toy.look(picture)
    boxes = [one.box for one in sorted(view.objects("red box"), key=lambda one: one.id)]
    np.testing.assert_allclose(boxes, [(4, 4, 16, 16), (40, 44, 52, 56)], atol=2.5)
    assert [one.truth.name for one in view.ask(["Lifted(red box#1)", "Lifted(red box#2)"])] == ["TRUE", "FALSE"]


@pytest.mark.parametrize("name", ["", "cup(", "x" * 1001, 7, "cup#x"])
def test_what_is_no_name_is_refused(toy, lifted, name):
    with pytest.raises(phier.PhierError, match="name"):
        toy.look(lifted[True]).objects(name)


def test_the_commands(toy_folder, tmp_path, capsys):
    def run(*arguments):
        status = main([*map(str, arguments), "--model", str(toy_folder), "--json"])
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    data = toys.write_boxes(tmp_path / "data", 8, seed=3)
    image, boxes = data / "0.png", json.loads((data / "labels.jsonl").read_text().splitlines()[0])["boxes"]
    (found,) = run("find", image, "red_box", "teapot", "--draw", tmp_path / "found.png")
    assert (found["name"], found["id"], found["box"]) == ("red box", 1, pytest.approx(boxes["red box"], abs=2.5))

    given = ["--box", "red box=40,2,52,14", "--box", "red_box=2,48,14,60"]
    (answer,) = run("ask", image, "Visible(red box#2)", *given, "--draw", tmp_path / "asked.jpg")
    assert answer["objects"] == [{"name": "red box", "id": 2, "score": 1, "box": [40, 2, 52, 14]}]
    assert Image.open(tmp_path / "asked.jpg").height > Image.open(tmp_path / "found.png").height
    assert "is reversed" in run("ask", image, "Lifted(red box)", "--box", "red box=9,9,2,20")
    assert "the image itself" in run("find", image, "red box", "--draw", image)

    rows = [json.loads(line) for line in (data / "labels.jsonl").read_text().splitlines()]
    toys.write_rows(
        data, [row | {"boxes": dict(zip(row["boxes"], reversed(row["boxes"].values()), strict=True))} for row in rows]
    )
    own, swapped = (run("eval", data, *flag)["overall"]["accuracy"] for flag in ([], ["--given-boxes"]))
    assert (own > 0.9, swapped < 0.5) == (True, True)
    two = {
        "image": "0.png",
        "facts": {"Visible(red box#2)": True},
        "boxes": {"red box#1": [2, 2, 14, 14], "red box#2": [40, 2, 52, 14]},
    }
    assert run("eval", toys.write_rows(data, [two]), "--given-boxes")["overall"]["accuracy"] == 1
    assert "has no boxes" in run("eval", toys.write_rows(data, [row | {"boxes": {}} for row in rows]), "--given-boxes")
