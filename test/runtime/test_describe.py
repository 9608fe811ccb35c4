"""The shipped attribute model: describe, and HasAttribute."""

import json
import math
import shutil
from unittest import mock

import numpy as np
import pytest
import toys

import phier
from phier import Truth
from phier.cli import main
from phier.core.images import read_image
from phier.core.memo import Memo
from phier.predicates.attribute_words import Groups
from phier.storage.shipped import ATTRIBUTES_FILE, GROUPS, find_model

FLAG = (0, 0, 130, 400)
WORDS = ["Striped", "plain"], ["flag", "tea_pot", "woman"]


@pytest.fixture(scope="module")
def attributes():
    return phier.load_attributes(device="cpu")


@pytest.fixture(scope="module")
def portrait(household):
    return household.look(toys.PHOTOGRAPH)


def best(found):
    return found[0].attribute, found[0].object


def test_own_words_for_the_frame_a_region_and_a_named_object(attributes, portrait):
    whole = attributes.describe(toys.PHOTOGRAPH, *WORDS)
    assert len(whole) == 6
    assert sum(one.probability for one in whole) == pytest.approx(1)
    assert whole == sorted(whole, key=lambda one: -one.probability)
    assert whole[0].object == "woman"
    assert best(attributes.describe(toys.PHOTOGRAPH, *WORDS, region=FLAG)) == ("Striped", "flag")
    assert best(portrait.describe(*WORDS, target="flag")) == ("Striped", "flag")
    assert best(attributes.describe(toys.PHOTOGRAPH, *WORDS, target="flag")) == ("Striped", "flag")


def test_a_frame_shares_phiers_backbone_and_its_pass(attributes, household, portrait):
    assert attributes.backbone is household.backbone is household.attribute_model().backbone
    alone = attributes.describe(toys.PHOTOGRAPH)
    with mock.patch.multiple(attributes.backbone, encode_images=None, encode_texts=None):
        shared = portrait.describe()
    assert len(shared) >= 1000
    assert best(shared) == best(alone)
    assert shared[0].probability == pytest.approx(alone[0].probability, abs=1e-4)


def test_each_branch_has_an_opinion_of_its_own(portrait):
    assert len({portrait.describe(branch=branch)[0].probability for branch in (None, "com", "sor", "osr")}) == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"attributes": []}, "attributes is empty"),
        ({"objects": ["cup", " "]}, "among the objects"),
        ({"objects": ["x" * 101]}, "among the objects"),
        ({"objects": [3]}, "among the objects"),
        ({"objects": ["cup"] * 5000}, "5000 objects"),
        ({"attributes": list(map(str, range(70))), "objects": list(map(str, range(70)))}, "fewer words"),
        ({"region": (400, 0, 900, 100)}, "within 512 x 600"),
        ({"region": (-50, 0, 90, 100)}, "outside the frame"),
        ({"region": (9, 9, 9, 20)}, "empty"),
        ({"region": (0, 0, math.nan, 20)}, "outside the frame"),
        ({"region": (1, 2, 3)}, "not four numbers"),
        ({"region": FLAG, "target": "flag"}, "not both"),
        ({"target": "giraffe"}, "object not seen: giraffe"),
        ({"branch": "all"}, "no branch"),
    ],
)
def test_a_faulty_request_names_its_cause(portrait, options, cause):
    with pytest.raises(phier.PhierError, match=cause):
        portrait.describe(**options)


def test_has_attribute_is_a_fact_like_any_other(portrait):
    queries = [
        "HasAttribute(hat, black)",
        "(not (has-attribute hat black))",
        "HasAttribute(hat, pink)",
        "LeftOf(flag, hat)",
    ]
    black, not_black, pink, other = portrait.ask(queries)
    assert (pink.truth, other.truth) == (Truth.FALSE, Truth.TRUE)
    assert black.probability == pytest.approx(1 - not_black.probability)
    assert black.probability > 10 * pink.probability
    absent, ungrouped, short = portrait.ask(
        ["HasAttribute(giraffe, red)", "HasAttribute(hat, fluffy)", "HasAttribute(hat)"]
    )
    assert {absent.truth, ungrouped.truth, short.truth} == {Truth.UNKNOWN}
    assert absent.reason == "object not seen: giraffe"
    assert ungrouped.reason.startswith("combination not known")
    assert 0 < ungrouped.probability < 1
    assert math.isnan(short.probability)


def test_only_attributes_of_one_group_compete(household, attributes):
    portrait = household.look(toys.PHOTOGRAPH, {"hat": (130, 20, 390, 180)})
    for word in ("red", "wood", "open"):
        group = attributes.info.groups.contenders(word, attributes.info.attributes)
        answers = portrait.ask(f"HasAttribute(hat, {one})" for one in group)
        assert sum(answer.probability for answer in answers) == pytest.approx(1, abs=1e-3)


def test_the_colours_of_rendered_blocks(household, renders):
    """Both a trained colour and its rival are asked, of the largest block in each of a few frames.

    It is given by its box, since its own name would tell its colour, and lead to pixels of that colour.
    """
    truths = []
    for sample in renders["blocks"][:6]:
        areas = {name: (box[2] - box[0]) * (box[3] - box[1]) for name, box in sample.boxes.items() if name != "table"}
        name = max(areas, key=areas.get)
        own, other = name.split()[0], "green" if name.split()[0] in ("red", "pink", "purple") else "pink"
        queries = [f"HasAttribute(block, {word})" for word in (own, other)]
        truths.append([one.truth for one in household.ask(sample.image, queries, {"block": sample.boxes[name]})])
    assert truths.count([Truth.TRUE, Truth.FALSE]) >= 3
    assert all(own is not Truth.FALSE and other is not Truth.TRUE for own, other in truths)


def test_a_grey_frame_has_no_colours_and_no_attribute_model_no_attributes(household):
    grey = np.repeat(read_image(toys.PHOTOGRAPH)[..., :1], 3, 2)
    assert "grey" in household.ask(grey, "HasAttribute(hat, black)")[0].reason
    without = phier.load(device="cpu", attributes=None)
    assert "no attribute model" in without.ask(grey, "HasAttribute(hat, black)")[0].reason


def test_contenders():
    groups, known = Groups.read(GROUPS), ["fresh", "gray", "red", "rotten"]
    assert groups.contenders("Grey", known) == ["gray", "red"]
    assert groups.contenders("beige", known) == ["beige", "red", "gray"]
    assert groups.contenders("shut", known) == ["closed", "open"]
    assert groups.contenders("rotten", known) == ["rotten", "fresh"]
    assert groups.contenders("fluffy", known) == ["fluffy"]


def test_the_command(attributes, capsys):
    words = ["--attributes", "striped,plain", "--objects", "flag", "tea pot", "--top", "1", "--branches", "--json"]
    assert main(["describe", str(toys.PHOTOGRAPH), "--region", *map(str, FLAG), *words]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [(row["branch"], row["object"]) for row in rows] == [(name, "flag") for name in ("all", "com", "sor", "osr")]
    assert main(["describe", str(toys.PHOTOGRAPH), "--model", "household"]) == 1
    assert "one of: attributes" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("old", "new", "cause"), [('"format_version": 1', '"format_version": 2', "Upgrade"), ('"apple",', "", "damaged")]
)
def test_a_newer_or_damaged_model_is_refused(tmp_path, old, new, cause):
    file = shutil.copytree(find_model("attributes", ATTRIBUTES_FILE), tmp_path / "copy") / ATTRIBUTES_FILE
    file.write_text(file.read_text().replace(old, new, 1))
    with pytest.raises(phier.PhierError, match=cause):
        phier.load_attributes(file.parent)


def test_a_memo_computes_each_key_once_and_stays_bounded():
    computed = []
    memo = Memo(lambda keys: (computed.extend(keys), map(str.upper, keys))[1], 2)
    assert memo.get(["a", "b", "a", "c"]) == ["A", "B", "A", "C"]
    assert memo.get(["b", "a"]) == ["B", "A"]
    assert (computed, len(memo)) == (["a", "b", "c", "a"], 2)
