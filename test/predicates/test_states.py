"""States that are read from words, and taught from crops."""

import numpy as np
import pytest
import toys
from drawn_scenes import by_colour, drawn
from PIL import Image
from toys import PHOTOGRAPH

import phier
from benchmarks.tables.markdown import read
from phier import Truth
from phier.cli import main
from phier.core.cause import Cause
from phier.core.errors import ConfigError
from phier.learning.adaptation.candidates import list_candidates
from phier.learning.adaptation.scopes import Scoping
from phier.learning.states import add_states
from phier.predicates.hierarchy import Hierarchy
from phier.predicates.states import SLOPE, Words
from phier.predicates.vocabulary import Signature
from phier.pretrained.backbone import Backbone

BOXES = {"cup": [140, 100, 170, 136], "plate": [120, 128, 190, 150], "gripper": [135, 40, 175, 110]}
JAR = {"jar": BOXES["cup"]}


@pytest.fixture
def passes(monkeypatch):
    counted, encode = [], Backbone.encode_images
    monkeypatch.setattr(Backbone, "encode_images", lambda *arguments: counted.append(1) or encode(*arguments))
    return counted


@pytest.fixture(scope="module")
def picture():
    return drawn([("plate", 120, 128, 70, 22), ("cup", 140, 100, 30, 36), ("arm", 135, 40, 40, 70)])[0]


def test_every_way_to_ask_a_state_gives_one_score_for_one_pass(household, picture, passes):
    view = household.look(picture[::-1], {"kettle": BOXES["cup"]})
    passes.clear()
    asked = view.ask(["Open(kettle)", "(is-open kettle)", "HasAttribute(kettle, opened)", "not Closed(kettle)"])
    denied = view.ask(["Closed(kettle)", "HasAttribute(kettle, closed)", "HasAttribute(kettle, shut)"])
    chances = [one.probability for one in asked] + [1 - one.probability for one in denied]
    assert chances == pytest.approx([asked[0].probability] * 7)
    for state, opposite in (("Full", "Empty"), ("TurnedOn", "TurnedOff"), ("Upright", "not Upright")):
        assert sum(one.probability for one in view.ask([f"{state}(kettle)", f"{opposite}(kettle)"])) == pytest.approx(1)
    assert len(passes) == 1


def test_a_stream_does_not_encode_an_unchanged_crop_again(household, passes):
    stream = by_colour(household)().stream()
    passes.clear()
    for step in range(4):
        stream.look(drawn([("cup", 40, 120, 30, 36), ("plate", 150 + 20 * step, 130, 50, 30)])[0], time=step).ask(
            "Full(cup)"
        )
    assert len(passes) == 1


def test_the_shipped_slope_is_the_one_that_was_fitted_on_rooms(household):
    states, fitted = household.info.states, read("states_words")["slopes"]["rooms"]
    assert states.sureness.slope == states.caution.slope == SLOPE == pytest.approx(fitted, abs=0.015)


def test_words_need_a_wide_lead_and_a_state_that_was_not_measured_a_wider_one(household, picture, monkeypatch):
    """Shut glass doors lead by up to 1.5."""
    for lead, truths in ((1.6, [Truth.UNKNOWN] * 2), (2.5, [Truth.TRUE, Truth.UNKNOWN]), (-5.0, [Truth.FALSE] * 2)):
        monkeypatch.setattr(Words, "lead", lambda *_, lead=lead: lead)
        view = household.view(household.look(picture, JAR).scene.frame)
        assert [one.truth for one in view.ask(["Open(jar)", "Full(jar)"])] == truths


def test_an_opposite_holds_of_each_object_and_not_of_them_all(household, picture, monkeypatch):
    monkeypatch.setattr(Words, "lead", lambda self, scene, objects, wording: 9.0 if objects[0].id == 1 else -9.0)
    view = household.look(picture, {"jar": [BOXES["cup"], [250, 100, 280, 136]]})
    answers = view.ask(["Closed(every jar)", "Closed(any jar)", "Closed(left jar)", "Closed(right jar)"])
    assert [one.truth.name for one in answers] == ["FALSE", "TRUE", "FALSE", "TRUE"]


def test_a_stored_models_holder_refutes_resting_though_no_query_has_named_it(picture, monkeypatch):
    monkeypatch.setattr(Words, "lead", lambda *_: 5.0)
    model = by_colour(phier.load(toys.ROOT / "test" / "released" / "0.2.0" / "teaching" / "models" / "0001", "cpu"))()
    for gripper, truths in ((BOXES["gripper"], "TRUE FALSE"), ([0, 0, 40, 40], "FALSE TRUE")):
        view = model.look(picture, {name: [] for name in model.info.states.holders} | BOXES | {"gripper": gripper})
        (resting,), (holding,) = view.ask("OnTop(cup, plate)"), view.ask("Holding(gripper, cup)")
        assert [holding.truth.name, resting.truth.name] == truths.split()


@pytest.mark.parametrize(
    "query", ["Open(plate)", "Closed(carrot)", "(is-open kitchen_table)", "HasAttribute(chair, shut)"]
)
def test_a_state_is_unknown_for_a_kind_that_cannot_have_it(household, query):
    answer = household.refusal(query)
    assert (answer.truth, answer.cause, answer.probability) == (Truth.UNKNOWN, Cause.UNKNOWN_COMBINATION, 0.5)


def test_a_state_is_asked_of_any_name_whose_noun_can_have_it(household):
    names = ["top drawer", "drawer_2", "red cabinet door", "door of the fridge", "boxes", "bottom cabinet no top"]
    assert [
        name for name in [*names, "door mat", "drawer knife"] if household.refusal(f"Open({name})") is None
    ] == names


def test_a_state_is_added_by_its_words(household, tmp_path):
    words = "predicates:\n  Striped: {words: Striped, opposite_words: plain white}\n  Plain: {opposite: Striped}\n"
    (tmp_path / "states.yaml").write_text(words)
    assert main(["fit", "states", str(tmp_path / "states.yaml"), "--out", str(tmp_path / "model")]) == 0
    model = phier.load(tmp_path / "model", "cpu")
    flag, plain, hat = model.ask(PHOTOGRAPH, ["Striped(flag)", "Plain(flag)", "HasAttribute(hat, striped)"])
    assert flag.truth is Truth.TRUE and hat.truth is not Truth.TRUE
    assert flag.probability + plain.probability == pytest.approx(1)
    assert model.info.states == household.info.states


def test_nouns_are_added_to_those_that_can_have_a_state(household, tmp_path):
    (tmp_path / "states.yaml").write_text("predicates:\n  open:\n    of: autoclave, Ring Binder\n")
    model = add_states(household, Hierarchy.read(tmp_path / "states.yaml"))
    names = ["autoclave", "drawer", "plate"]
    assert [[one.refusal(f"Open({name})") is None for name in names] for one in (household, model)] == [
        [False, True, False],
        [True, True, False],
    ]


@pytest.mark.parametrize("entry", ["{words: wet}", "{words: wet, opposite_words: wet}", "{refutes: Dry}"])
def test_half_a_state_is_refused(tmp_path, entry):
    (tmp_path / "states.yaml").write_text(f"predicates:\n  Wet: {entry}")
    with pytest.raises(ConfigError, match=r"opposite_words|not listed"):
        Hierarchy.read(tmp_path / "states.yaml")


def test_a_state_is_taught_from_looks_under_either_name_and_not_from_its_place(household, tmp_path):
    """In the examples every full box is on the left."""

    def scene(name, x, full):
        contents = [("plate", x + 12, 112, 36, 36)] * full
        Image.fromarray(drawn([("box", x, 100, 60, 60), *contents])[0]).save(tmp_path / name)
        return tmp_path / name

    rows = [{"image": scene(f"{x}.png", x, x < 130), "facts": {"Empty(box)": x > 130}} for x in range(15, 250, 25)]
    source = by_colour(household)()
    (taught,) = phier.adapt(toys.write_rows(tmp_path, rows), source, out=tmp_path / "model").taught
    assert (taught.name, taught.relatives[0][0], taught.warning) == ("Full(* box)", "#looks of the crop", "")
    model = phier.load(tmp_path / "model", "cpu")
    for x, full in ((230, True), (30, False)):
        queries, boxes = ["Full(box)", "Empty(box)", "HasAttribute(box, full)"], {"box": [x, 100, x + 60, 160]}
        answers = model.ask(scene("new.png", x, full), queries, boxes)
        assert [bool(one.truth) for one in answers] == [full, not full, full]
    assert np.isfinite(model.ask(tmp_path / "new.png", "Full(cup)", BOXES)[0].probability)  # still by its words


def test_a_new_predicate_may_start_from_its_name(household):
    signature = Signature(predicate="OverRipe", arguments=(("* apple",),))
    candidates = list_candidates(Scoping.of(household.binder), signature, ())
    assert candidates.wording.phrases(["red apple"]) == ("an over ripe apple", "an apple")


def test_a_kind_can_have_a_state_once_it_is_taught_with_it(household, tmp_path):
    def row(x):
        Image.fromarray(drawn([("plate", x, 100, 60, 60), *[("box", x + 12, 112, 36, 36)] * (x % 2)])[0]).save(
            tmp_path / f"{x}.png"
        )
        return {"image": f"{x}.png", "facts": {"Open(plate)": bool(x % 2)}}

    phier.adapt(toys.write_rows(tmp_path, map(row, range(20, 26))), by_colour(household)(), out=tmp_path / "model")
    model = phier.load(tmp_path / "model", "cpu")
    assert (model.refusal("Open(red plate)"), model.refusal("Open(carrot)").cause) == (None, Cause.UNKNOWN_COMBINATION)
