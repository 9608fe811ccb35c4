"""The promise holds, is applied to every way of asking, and rests on pictures that no lesson saw."""

import json
import re
import shutil

import numpy as np
import pytest
import toys
from PIL import Image, ImageEnhance
from scipy.special import expit

import phier
from phier import Answer, Truth
from phier.cli import main
from phier.core.cause import Cause
from phier.core.errors import ConfigError, DatasetError
from phier.data.dataset import read_dataset
from phier.data.near_copies import scenes_of, thumbnails_of
from phier.learning.certification.bounds import Bound, Calls, bound, scenes_needed
from phier.predicates.certificate import Promise, Side
from phier.predicates.decide.fuse import fuse


def calls(sureness, right, scenes=None, seed=0):
    scenes = np.arange(len(right)) if scenes is None else scenes
    return Calls(sureness, right, scenes, np.ones(len(right)), np.random.default_rng(seed).random(len(right)))


def record(right, wrong):
    """Equally sure answers, beside ten facts that rightly get none."""
    return calls(np.repeat([0.99, 0], [right + wrong, 10]), np.repeat([True, False], [right, wrong + 10]))


@pytest.mark.parametrize(("share", "wrong", "least"), [(0.1, 0, 22), (0.1, 1, 38), (0.05, 0, 45), (0.05, 1, 77)])
def test_it_takes_just_the_labels_of_the_binomial_test(share, wrong, least):
    assert bound(record(least - wrong, wrong), share) == (0.5, least, wrong)
    short = record(least - wrong - 1, wrong)
    assert (bound(short, share), scenes_needed(short, share)) == (Bound(), 2)


def test_labels_that_can_show_nothing_promise_nothing():
    always, never = (calls(np.full(99, 0.99 * label), np.full(99, label)) for label in (True, False))
    for one, needed in ((record(80, 20), None), (always, 5), (never, 90)):
        assert (bound(one, 0.05), scenes_needed(one, 0.05)) == (Bound(), needed)


def test_a_scene_counts_once_however_many_answers_it_has():
    sureness = np.r_[np.tile([0, 0.7, 0.99, 0.8], 45), np.zeros(10)]
    right, scenes = np.arange(190) < 180, np.r_[np.arange(45).repeat(4), np.arange(10)]
    assert bound(calls(sureness, right, scenes), 0.05) == (0.5, 45, 0)
    assert bound(calls(sureness, right, scenes % 44), 0.05) == Bound()


def test_among_many_labels_one_sure_mistake_does_not_end_the_search():
    sureness = np.r_[expit(np.linspace(9, 1, 300)), np.zeros(10)]
    assert bound(calls(sureness, np.repeat([False, True, False], [1, 299, 10])), 0.05) == (0.5, 300, 1)


@pytest.mark.parametrize("most_facts", [1, 8])
def test_at_most_a_tenth_of_promises_are_broken(most_facts):
    """The facts of a scene are all right or all wrong, and the scenes with more of them are the worse ones."""

    def site(count, seed):
        rng = np.random.default_rng(seed)
        levels, sizes = rng.normal(2, 2, count), rng.integers(1, most_facts + 1, count)
        right, scenes = rng.random(count) < expit(levels - sizes / 8), np.arange(count).repeat(sizes)
        return calls(expit(levels[scenes] + rng.normal(0, 0.3, len(scenes))), right[scenes], scenes, seed)

    future, thresholds = site(20_000, 999), [bound(site(150, seed), 0.1).threshold for seed in range(100)]
    shares = [np.mean(~future.right[future.sureness > one]) for one in thresholds if one < 1]
    assert len(shares) > 40
    assert sum(share > 0.1 for share in shares) <= 10


def test_copies_and_groups_are_one_scene(tmp_path):
    photograph = Image.open(toys.PHOTOGRAPH)
    covered = photograph.copy()
    covered.paste((200, 0, 0), (400, 300, 440, 340))
    copies = [photograph, photograph.resize((200, 234)), ImageEnhance.Brightness(photograph).enhance(0.8)]
    for index, one in enumerate([*copies, covered, photograph.rotate(90), photograph.rotate(180)]):
        one.save(tmp_path / f"{index}.jpg", quality=60)
    rows = [{"image": f"{index}.jpg", "facts": {}, "group": "0" if index > 3 else None} for index in range(6)]
    samples = read_dataset(toys.write_rows(tmp_path, rows))
    assert scenes_of(samples, thumbnails_of(one.image for one in samples)).tolist() == [0, 0, 0, 1, 2, 2]


def test_a_view_whose_answer_is_not_promised_still_denies_another_views():
    promise = Promise(
        predicate="Open", arguments=1, band={"false_below": 0.3, "true_above": 1}, false=Side(answered=50)
    )
    views = [[promise.applied(Answer("Open(a)", *guess))] for guess in ((Truth.FALSE, 0.1), (Truth.TRUE, 0.99))]
    assert [one.truth for (one,) in (*views, fuse(views))] == [Truth.FALSE, Truth.UNKNOWN, Truth.UNKNOWN]


def test_the_table_says_what_is_promised_and_what_is_needed(certified):
    folder, report = certified
    promises = {one.predicate: one for one in report.certificate.promises}
    assert {name: one.answers for name, one in promises.items()} == {
        "LeftOf": ("TRUE", "FALSE"),
        "Lifted": (),
        "Visible": (),
    }
    assert promises["LeftOf"].true.recall > 0.8
    assert re.search(r"Lifted +TRUE +none: stays UNKNOWN .* about \d\d? more labels, both true and false", str(report))
    assert phier.load(folder, "cpu").info.certificate == report.certificate


def test_every_way_of_asking_keeps_to_the_promise(certified, toy):
    model, loosened = phier.load(certified[0], "cpu"), 0
    band = model.info.certificate.of("LeftOf", 2).band
    same = ["LeftOf(red box, blue box)", "RightOf(blue box, red box)", "LeftOf(any red box, every blue box)"]
    for seed in range(100, 130):
        picture, _ = toys.draw_boxes(np.random.default_rng(seed))
        *answers, denied, back = model.ask(picture, [*same, f"not {same[0]}", "LeftOf(blue box, red box)"])
        assert len({one.truth for one in (*answers, denied.negation())}) == 1
        assert answers[0].limits == (band.false_below, band.true_above)
        assert answers[0].truth in (band.truth(answers[0].probability), Truth.UNKNOWN)
        assert {answers[0].truth, back.truth} != {Truth.TRUE}
        loosened += answers[0].truth is not toy.ask(picture, same[0])[0].truth is Truth.UNKNOWN
    assert loosened
    others = model.ask(picture, ["Lifted(red box)", "OnTop(red box, blue box)", "not Visible(red box)"])
    assert {(one.truth, one.cause) for one in others} == {(Truth.UNKNOWN, Cause.NOT_CERTIFIED)}
    assert [name for name in ("left_of", "RightOf", "Lifted", "OnTop", "Zorp") if model.is_certified(name)] == [
        "left_of",
        "RightOf",
    ]


def test_teaching_voids_the_promise_and_its_pictures_certify_nothing(certified, tmp_path, capsys):
    def zorp(boxes):
        return {"Zorp(red box)": boxes["red box"][0] > 26}

    lesson = toys.write_boxes(tmp_path / "lesson", 8, seed=5, facts=zorp)
    rows = [json.loads(line) for line in (lesson / "labels.jsonl").read_text().splitlines()]
    toys.write_rows(lesson, [*rows[:-1], rows[-1] | {"split": "val"}])
    report = phier.adapt(lesson, certified[0], out=tmp_path / "taught", device="cpu")
    assert any("voids that promise" in one for one in report.warnings)
    assert phier.load(tmp_path / "taught", "cpu").info.certificate is None
    with pytest.raises(DatasetError, match="8 pictures are left out: the model learned from them"):
        phier.certify(lesson, tmp_path / "taught", out=tmp_path / "none", device="cpu")

    site = toys.write_boxes(tmp_path / "site", 5, seed=6)
    Image.open(lesson / "0.png").resize((128, 128)).save(site / "0.png")
    more = [{"group": "day"}, {"group": "day"}, {"model_labelled": "vlm"}, {}, {}]
    toys.write_rows(
        site, [{"image": f"{at}.png", "facts": {"Zorp(red box)": True}} | one for at, one in enumerate(more)]
    )
    options = ["--model", str(tmp_path / "taught"), "--out", str(tmp_path / "out"), "--device", "cpu", "--json"]
    assert main(["certify", str(site), "--wrong-true", "0.1", *options]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["pictures"], printed["certificate"]["wrong_true"]) == (2, 0.1)
    assert [one[:20] for one in printed["warnings"]] == [
        "1 labels are a model",
        "2 pictures are left ",
        "nothing is promised ",
    ]


def test_a_training_picture_certifies_nothing(toy, toy_recipe, tmp_path):
    shutil.copy(toy_recipe.datasets[0] / "0.png", tmp_path / "renamed.png")
    toys.write_rows(tmp_path, [{"image": "renamed.png", "facts": {"Lifted(red box)": True}}])
    with pytest.raises(DatasetError, match="no picture is left"):
        phier.certify(tmp_path, toy, out=tmp_path / "out")


@pytest.mark.parametrize("share", [0, 5, 0.5, float("nan"), "0.05"])
def test_a_share_that_is_none_is_refused(tmp_path, share):
    with pytest.raises(ConfigError, match="the share of wrong TRUEs"):
        phier.certify(tmp_path, out=tmp_path / "out", wrong_true=share)
