"""The shipped default model: on new renders, on another simulator's pictures, and on a real photograph."""

import json
from dataclasses import replace

import numpy as np
import pytest
import toys
from PIL import Image, ImageOps
from toys import PHOTOGRAPH

import phier
from phier import Truth
from phier.cli import main
from phier.core.cause import Cause
from phier.core.errors import DatasetError
from phier.core.images import read_image
from phier.core.query import Term
from phier.data.cache import cached_frames
from phier.learning.evaluation import answer_samples, measure

BLOCKS = ("red block", "blue block", "pink block")


@pytest.fixture(scope="module")
def portrait(household):
    return household.look(PHOTOGRAPH)


@pytest.fixture(scope="module")
def strangers(frames):
    """CALVIN frames, which are as new to this model as a photograph, with the drawer and some blocks in sight."""
    return [frame for frame in frames if {"drawer", "slider", *BLOCKS[:2]} <= frame.boxes.keys()][:16]


def views(model, samples):
    return [model.view(one) for one in cached_frames(model, [sample.image for sample in samples])]


def middle(box):
    return (box[0] + box[2]) / 2


def left_of(sample):
    pairs = ((a, b) for a in BLOCKS for b in BLOCKS if a != b and {a, b} <= sample.boxes.keys())
    offsets = {pair: middle(sample.boxes[pair[1]]) - middle(sample.boxes[pair[0]]) for pair in pairs}
    return {pair: offset > 0 for pair, offset in offsets.items() if abs(offset) > 15}


def adapted(model, folder, rows):
    report = phier.adapt(toys.write_rows(folder, rows), model, out=folder / "model")
    return phier.load(folder / "model", "cpu"), report


@pytest.mark.parametrize("scene", ["household", "blocks"])
@pytest.mark.parametrize(("given_boxes", "balanced", "answered"), [(True, 0.93, 0.97), (False, 0.78, 0.92)])
def test_new_renders(household, renders, scene, given_boxes, balanced, answered):
    """The detector was trained on photographs, and often boxes the wrong thing in these."""
    samples = [
        replace(one, facts={fact: one.facts[fact] for fact in one.facts if fact.predicate not in ("Open", "Closed")})
        for one in renders[scene][:10]
    ]
    outcomes = [one for image in answer_samples(household, samples, given_boxes=given_boxes) for one in image]
    metrics = measure(outcomes)
    assert metrics.balanced_accuracy > balanced
    assert metrics.answered_accuracy > answered
    assert metrics.unknown_rate < (0.25 if given_boxes else 0.95)
    assert measure([one for one in outcomes if one.fact.predicate == "OnTop"]).balanced_accuracy > balanced


def test_an_object_that_a_render_lacks_is_less_likely_than_one_that_it_has(household, renders):
    samples, chances = renders["household"][:10], {True: [], False: []}
    for sample, view in zip(samples, views(household, samples), strict=True):
        for name in sample.mask_values:
            chances[name in sample.boxes].append(view.scene.meant(Term(name)).score)
    assert np.greater.outer(chances[True], chances[False]).mean() > 0.7
    assert np.mean(np.array(chances[False]) > household.info.finding.present_above) < 0.05


def test_free_text_names_in_a_real_photograph(household, portrait):
    queries = ["LeftOf(flag, hat)", "RightOf(flag, hat)"]
    assert [answer.truth for answer in portrait.ask(queries)] == [Truth.TRUE, Truth.FALSE]
    mirrored = ImageOps.mirror(Image.open(PHOTOGRAPH))
    assert [answer.truth for answer in household.ask(mirrored, queries)] == [Truth.FALSE, Truth.TRUE]


@pytest.mark.parametrize("name", ["giraffe", "microwave", "green block", "ünï cödé", "very " * 100 + "long"])
def test_an_absent_object_is_not_seen_and_still_gets_a_guess(portrait, name):
    (answer,) = portrait.ask(f"LeftOf({name}, hat)")
    assert (answer.truth, answer.cause, name[:40] in answer.reason) == (Truth.UNKNOWN, Cause.NOT_SEEN, True)
    assert 0 < answer.probability < 1


def test_an_answer_does_not_depend_on_the_other_queries(household, portrait):
    crowd = [f"NextTo({name}, flag)" for name in ("medal", "glasses", "cup", "hat", "red mug")]
    alone = household.view(portrait.scene.frame).ask("OnTop(Hat, person)")[0]  # each is a new view, with nothing found
    together = household.view(portrait.scene.frame).ask([*crowd, "(on-top hat person)"])[-1]
    assert alone.probability == pytest.approx(together.probability, abs=1e-3)
    assert [one.box for one in alone.objects] == [pytest.approx(one.box, abs=0.1) for one in together.objects]


def test_two_names_of_one_object_are_not_compared(portrait):
    flags, hats = portrait.ask(["LeftOf(flag, american flag)", "OnTop(hat, cap)"])
    assert (flags.truth, hats.truth) == (Truth.UNKNOWN, Truth.UNKNOWN)
    assert "one and the same" in hats.reason


def test_a_grey_picture_answers_unless_a_colour_is_named(household):
    view = household.look(Image.open(PHOTOGRAPH).convert("L"))
    plain, coloured = view.ask(["LeftOf(flag, hat)", "LeftOf(flag, white hat)"])
    assert plain.truth is Truth.TRUE
    assert (coloured.truth, "grey" in coloured.reason) == (Truth.UNKNOWN, True)


@pytest.mark.parametrize("fill", [0, 255, None])
def test_a_blank_or_noisy_frame_gets_no_answer(household, fill):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    queries = ["Open(drawer)", "Closed(microwave)", "OnTop(cup, table)", "Clear(white block)", "Clear(black block)"]
    answers = household.ask(noise if fill is None else np.full_like(noise, fill), queries)
    assert [answer.truth for answer in answers] == [Truth.UNKNOWN] * len(queries)


def test_the_caller_may_reuse_its_array(household):
    picture = read_image(PHOTOGRAPH)[:, ::-1].copy()  # a picture that the model has not just looked at
    view = household.look(picture)
    picture[:] = 0  # before the detector has run
    assert view.ask("LeftOf(hat, flag)")[0].truth is Truth.TRUE
    assert household.ask(picture, "LeftOf(hat, flag)")[0].truth is Truth.UNKNOWN


def test_blocks_of_another_simulator(household, strangers):
    right = [
        (view.ask(f"LeftOf({a}, {b})")[0].probability >= 0.5) == label
        for sample, view in zip(strangers, views(household, strangers), strict=True)
        for (a, b), label in left_of(sample).items()
    ]
    assert len(right) > 30
    assert np.mean(right) > 0.85


def test_a_nonsense_name_is_taught_from_two_boxes(household, portrait, strangers, tmp_path):
    rows = [{"image": one.image, "facts": {}, "boxes": {"zorp": one.boxes["drawer"]}} for one in strangers[:2]]
    model, report = adapted(household, tmp_path, rows)
    assert [(one.name, one.found_before, one.found_after) for one in report.objects] == [("zorp", 0, 2)]
    found = []
    for sample, view in zip(strangers[2:], views(model, strangers[2:]), strict=True):
        x0, y0, x1, y1 = sample.boxes["drawer"]
        middles = [np.reshape(one.box, (2, 2)).mean(0) for one in view.objects("zorp")[:1]]
        found.append(any(x0 <= x <= x1 and y0 <= y <= y1 for x, y in middles))
    assert np.mean(found) >= 0.7
    absent, old = model.ask(PHOTOGRAPH, ["LeftOf(zorp, hat)", "LeftOf(flag, hat)"])
    assert absent.reason.startswith("object not seen: zorp")
    assert old.probability == pytest.approx(portrait.ask("LeftOf(flag, hat)")[0].probability, abs=1e-3)


def test_a_trained_predicate_is_corrected_for_its_kinds_alone(household, portrait, strangers, tmp_path):
    """These labels call right "left", as for a camera that looks through a mirror."""
    rows = [
        {"image": one.image, "split": "train" if index < 10 else "val"}
        | {"facts": {f"LeftOf({a}, {b})": not label for (a, b), label in left_of(one).items()}}
        for index, one in enumerate(strangers)
    ]
    model, report = adapted(household, tmp_path, rows)
    (held_out,) = (one for one in report.comparisons if one.split == "val")
    assert (held_out.state, held_out.before < 0.2, held_out.after > 0.8) == ("LeftOf(* block, * block)", True, True)
    left, converse = model.ask(strangers[-1].image, ["LeftOf(red block, blue block)", "RightOf(blue block, red block)"])
    assert left.probability == converse.probability
    assert model.ask(PHOTOGRAPH, "LeftOf(flag, hat)")[0].probability == pytest.approx(
        portrait.ask("LeftOf(flag, hat)")[0].probability, abs=1e-3
    )


def test_the_documented_path_from_folders_to_a_better_model(strangers, tmp_path, capsys):
    for sample in strangers:
        place = middle(sample.boxes["red block"]) / Image.open(sample.image).width
        folder = tmp_path / "photos" / "Westward(red block)" / str(place < 0.5).lower()
        folder.mkdir(parents=True, exist_ok=True)
        Image.open(sample.image).save(folder / sample.image.name)
    assert main(["import", "folders", str(tmp_path / "photos"), "--out", str(tmp_path / "data")]) == 0
    capsys.readouterr()
    assert main(["adapt", str(tmp_path / "data"), "--out", str(tmp_path / "model"), "--json"]) == 0
    (taught,) = json.loads(capsys.readouterr().out)["taught"]
    assert (taught["name"], taught["leave_one_out"] >= 0.75) == ("Westward(* block)", True)
    assert "combination not known" in phier.load(tmp_path / "model").ask(PHOTOGRAPH, "Westward(flag)")[0].reason


def test_examples_that_cannot_help_are_refused(household, strangers, tmp_path):
    few = [{"image": one.image, "facts": {"Clear(red block)": bool(index)}} for index, one in enumerate(strangers[:2])]
    with pytest.raises(DatasetError, match="own answer is better"):
        adapted(household, tmp_path / "few", few)
    constant = {"OnTop(red block, table)": True, "OnTop(red block, drawer)": False}  # a rule for these fits no others
    with pytest.raises(DatasetError, match="all of one label"):
        adapted(household, tmp_path / "same", [{"image": one.image, "facts": constant} for one in strangers[:5]])
    with pytest.raises(DatasetError, match="lies outside"):
        adapted(household, tmp_path / "box", [{"image": PHOTOGRAPH, "facts": {}, "boxes": {"zorp": [900, 0, 950, 9]}}])


def test_it_lists_the_predicates_that_it_answers(household):
    listed = {(one.name, one.arguments): one.meaning for one in household.predicates()}
    assert listed["Closed", 1] == "the door, lid or drawer a is shut"
    assert {("OnTop", 2), ("Contains", 2), ("Visible", 1)} <= listed.keys()
    assert not {("OnTop", 1), ("Open", 2)} & listed.keys()
    refusals = [household.refusal(f"{name}({', '.join(['box', 'cup'][:count])})") for name, count in listed]
    assert not [one.reason for one in refusals if one is not None and one.reason.startswith("predicate")]
