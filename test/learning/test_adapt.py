import json
import math
import re

import numpy as np
import pytest
import toys
from PIL import Image

import phier
from phier import Truth
from phier.core.cause import Cause
from phier.core.errors import DatasetError, OutputExistsError
from phier.core.query import Fact
from phier.data.cache import cached_frames
from phier.data.dataset import Sample, read_dataset
from phier.learning.adaptation.adapt import adapt_model
from phier.learning.adaptation.examples import shown_in
from phier.learning.adaptation.teach import teach
from phier.learning.evaluation import ask_labelled, measure
from phier_ros.common.parameters import NodeSettings
from phier_ros.teaching.served_model import ServedModel

PAIR = "red box, blue box"
ALL_BOXES = tuple(toys.COLOURS)


def on_right_half(name):
    return lambda boxes: None if abs(boxes[name][0] - 26) < 4 else boxes[name][0] > 26


ZORP = "Zorp(red box)", on_right_half("red box")


def distance(boxes):
    return np.hypot(*np.subtract(boxes["red box"][:2], boxes["blue box"][:2]))


def drawn(folder, state, meaning, true=5, false=5, seed=0, names=toys.TRAINED):
    """The rows of drawings with so many true and false examples of one state."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, wanted, rows = np.random.default_rng(seed + 100), {True: true, False: false}, {True: [], False: []}
    for index in range(150):
        picture, boxes = toys.draw_boxes(rng, names)
        if (label := meaning(boxes)) is not None and len(rows[bool(label)]) < wanted[bool(label)]:
            Image.fromarray(picture).save(folder / f"{index}.png")
            rows[bool(label)].append({"image": folder / f"{index}.png", "facts": {state: bool(label)}, "boxes": boxes})
    return rows[True] + rows[False]


def lesson(folder, *arguments, seed=0, names=toys.TRAINED, **extra):
    return toys.write_rows(folder, [row | extra for row in drawn(folder, *arguments, seed=seed, names=names)])


def turned(row):
    return row | {"facts": {state: not label for state, label in row["facts"].items()}}


def seen(model, dataset):
    samples = read_dataset(dataset)
    return [(one, model.view(frame).scene) for one, frame in zip(samples, cached_frames(model, samples), strict=True)]


def scored(model, tests):
    """`tests` is a dataset, or what a model that finds the same objects has `seen` of one."""
    tests = tests if isinstance(tests, list) else seen(model, tests)
    return measure([one for sample, scene in tests for one in ask_labelled(model.view_of(scene), sample)])


def adapted(model, dataset):
    report = phier.adapt(dataset, model, out=dataset / "model")
    return phier.load(dataset / "model", "cpu"), report


def in_memory(model, dataset):
    """With no report and no folder."""
    samples = read_dataset(dataset)
    return adapt_model(model, samples, list(cached_frames(model, samples))).model


@pytest.fixture(scope="module")
def zorp(toy, tmp_path_factory):
    """A model that was taught ZORP, the rows that it was taught from, and other pictures."""
    folder = tmp_path_factory.mktemp("zorp")
    rows = drawn(folder, *ZORP)
    return (
        adapted(toy, toys.write_rows(folder, rows))[0],
        rows,
        seen(toy, lesson(folder / "test", *ZORP, 20, 20, seed=1)),
    )


@pytest.mark.parametrize(
    ("state", "meaning", "relative"),
    [
        ("Zorp(red box)", on_right_half("red box"), "#x(?a)"),
        (
            f"Zorp({PAIR})",
            lambda boxes: None if 22 < distance(boxes) < 32 else distance(boxes) < 27,
            "#distance(?a, ?b)",
        ),
        ("Zorp(blue box)", lambda boxes: toys.box_facts(boxes).get("Lifted(blue box)"), "Lifted(?a)"),
    ],
)
def test_a_nonsense_name_is_learned_from_its_examples(toy, tmp_path, state, meaning, relative):
    """How much one lesson leaves UNKNOWN varies with its pictures, and with the processor that trained the toy."""
    first, report = adapted(toy, lesson(tmp_path / "shots", state, meaning))
    others = [in_memory(toy, lesson(tmp_path / f"shots{seed}", state, meaning, seed=seed)) for seed in (2, 3)]
    tests = seen(toy, lesson(tmp_path / "test", state, meaning, 20, 20, seed=1))
    metrics = [scored(model, tests) for model in (first, *others)]
    assert np.mean([one.accuracy for one in metrics]) >= 0.85
    assert np.mean([one.unknown_rate for one in metrics]) < 0.6
    assert relative in dict(report.taught[0].relatives)
    assert report.taught[0].leave_one_out >= 0.8
    assert (report.comparisons[0].before, report.comparisons[0].new) == (None, True)


def test_what_is_taught_with_one_object_holds_for_its_like(zorp, tmp_path):
    metrics = scored(zorp[0], lesson(tmp_path / "test", "Zorp(blue box)", on_right_half("blue box"), 20, 20, seed=1))
    assert metrics.accuracy >= 0.85
    assert metrics.unknown_rate < 0.6


def test_a_new_object_is_learned_from_boxes(toy, tmp_path):
    state = "LeftOf(green box, red box)"

    def meaning(boxes):
        return toys.box_facts(boxes).get(state)

    model, report = adapted(toy, lesson(tmp_path / "shots", state, meaning, names=ALL_BOXES))
    assert scored(model, lesson(tmp_path / "test", state, meaning, 20, 20, seed=1, names=ALL_BOXES)).accuracy >= 0.9
    assert (report.old_answers, report.old_answers_changed) == (60, 0)
    assert "cannot look for" in toy.ask(next(tmp_path.glob("test/*.png")), state)[0].reason
    _, report = adapted(toy, lesson(tmp_path / "bare", state, meaning, names=ALL_BOXES, boxes={}))
    assert "green box is new and has no box" in str(report)


def test_nothing_is_forgotten_and_the_source_is_untouched(toy_folder, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in toy_folder.rglob("*") if path.is_file()}

    before, source = contents(), phier.load(toy_folder, "cpu")
    first, _ = adapted(toy_folder, lesson(tmp_path / "a", "Zorp(red box)", on_right_half("red box")))
    second, _ = adapted(first, lesson(tmp_path / "b", "Blip(green box)", on_right_half("green box"), names=ALL_BOXES))
    assert contents() == before
    rng = np.random.default_rng(5)
    for picture, boxes in (toys.draw_boxes(rng) for _ in range(10)):
        for old, queries in ((source, list(toys.box_facts(boxes))), (first, ["Zorp(red box)"])):
            then, now = ([one.probability for one in model.ask(picture, queries)] for model in (old, second))
            assert now == pytest.approx(then, abs=1e-4)


def test_later_examples_add_to_earlier_ones_and_repeats_count_once(toy, tmp_path):
    state, meaning = "Zorp(red box)", on_right_half("red box")
    first, report = adapted(toy, lesson(tmp_path / "a", state, meaning, 2, 2))
    assert "too few examples" in str(report)
    answer = first.ask(next(tmp_path.glob("a/*.png")), state)[0]
    assert answer.truth is Truth.UNKNOWN
    assert "too few" in answer.reason
    second, _ = adapted(first, lesson(tmp_path / "b", state, meaning, 3, 3, seed=1))
    _, report = adapted(second, lesson(tmp_path / "c", state, meaning, 3, 3, seed=1))
    assert (report.taught[0].true_examples, report.taught[0].false_examples, report.warnings) == (5, 5, ())


def test_a_few_slips_do_not_overturn_a_converse(toy, tmp_path):
    state = "Under(blue box, red box)"

    def meaning(boxes):
        return toys.box_facts(boxes).get(f"OnTop({PAIR})")

    first, *rows, last = drawn(tmp_path, state, meaning)
    model = in_memory(toy, toys.write_rows(tmp_path, [turned(first), *rows, turned(last)]))
    assert scored(model, lesson(tmp_path / "test", state, meaning, 20, 20, seed=1)).accuracy >= 0.9


def test_a_tenth_of_wrong_labels_is_withstood_and_their_groups_are_named(toy, zorp, tmp_path):
    rows = [row | {"group": f"action {at // 2}"} for at, row in enumerate(drawn(tmp_path, *ZORP, 10, 10, seed=2))]
    model, report = adapted(toy, toys.write_rows(tmp_path, [*map(turned, rows[:2]), *rows[2:]]))
    metrics = scored(model, zorp[2])
    assert (report.taught[0].doubted, metrics.recall >= 0.85, metrics.wrong_true_rate) == (("action 0",), True, 0)
    assert "in: action 0." in str(report)


def test_a_lesson_that_is_no_better_is_not_used_but_its_examples_are_kept(zorp, tmp_path):
    first, _, tests = zorp
    rows = drawn(tmp_path, *ZORP, 7, 7, seed=2)
    second, report = adapted(first, toys.write_rows(tmp_path, map(turned, rows)))
    assert (report.taught[0].used, scored(second, tests)) == (False, scored(first, tests))
    assert re.search(r"not used: .*add p", report.warnings[0], re.IGNORECASE)
    _, report = adapted(second, toys.write_rows(tmp_path / "mended", rows[:12]))
    (taught,) = report.taught
    assert (taught.true_examples, taught.false_examples, len(taught.doubted)) == (14, 10, 0)


def test_labels_that_are_changed_end_their_lesson_and_lose_no_example(zorp, tmp_path):
    first, rows, _ = zorp
    second = in_memory(first, toys.write_rows(tmp_path, map(turned, rows[:5])))
    assert second.refusal(ZORP[0]).cause is Cause.UNKNOWN_PREDICATE
    _, report = adapted(second, toys.write_rows(tmp_path, rows[:5]))
    assert [(one.true_examples, one.false_examples, one.used) for one in report.taught] == [(5, 5, True)]


def test_a_lesson_that_does_worse_on_val_rows_does_not_answer(toy, zorp, tmp_path):
    val = [turned(row) | {"split": "val"} for row in drawn(tmp_path, *ZORP, 2, 2, seed=2)]
    model, report = adapted(toy, toys.write_rows(tmp_path, [*zorp[1], *val]))
    assert (report.taught[0].used, scored(model, zorp[2]).unknown_rate) == (False, 1)
    assert "wrong against the present model's 0 right and 0 wrong" in report.warnings[0]


def test_a_node_keeps_its_better_lesson_and_forgets_cleared_labels(toy_folder, zorp, tmp_path):
    served = ServedModel(NodeSettings(model=str(toy_folder), teaching_folder=str(tmp_path)), "phier", phier.load)

    def taught(rows):
        toys.write_rows(served.folder.examples, rows)
        successor, report = served.adapted(print)
        served.serve(successor)
        return [(one.true_examples, one.false_examples, one.used) for one in report.taught]

    first, rows, tests = zorp
    assert taught(rows) == [(5, 5, True)]
    assert taught([*rows, *map(turned, drawn(tmp_path, *ZORP, 7, 7, seed=2))]) == [(12, 12, False)]
    assert scored(served.model, tests[::4]).brier == pytest.approx(scored(first, tests[::4]).brier, abs=1e-4)
    assert taught(rows[3:]) == [(2, 5, False)]
    assert scored(served.model, tests[::4]).unknown_rate == 1
    assert taught([row | {"facts": {}, "boxes": {}} for row in rows]) == []
    assert served.model.refusal(ZORP[0]).cause is Cause.UNKNOWN_PREDICATE


def test_a_label_that_is_false_for_want_of_its_object_teaches_nothing(toy, zorp, tmp_path):
    rows = [row | {"boxes": {} if row["facts"][ZORP[0]] else {"red box": []}} for row in zorp[1]]
    with pytest.raises(DatasetError, match="all of one label, true"):
        adapted(toy, toys.write_rows(tmp_path, rows))
    image, fact = rows[0]["image"], Fact("Zorp", ("red box",))
    for given, counted in (({}, [1, 1]), ({"red box": []}, [0, 1])):
        scene = toy.look(image, given).scene
        assert [len(shown_in(toy, Sample(image, {fact: label}), scene)) for label in (False, True)] == counted


def test_random_labels_seldom_give_confident_answers(toy, tmp_path):
    def is_refused(draw):
        def coin(boxes):
            return np.random.default_rng([*boxes["red box"], *boxes["blue box"], draw]).random() < 0.5

        samples = read_dataset(lesson(tmp_path / str(draw), "Zorp(red box)", coin, 30, 30))
        result = adapt_model(toy, samples, list(cached_frames(toy, samples)))
        tests = list(zip(samples, result.scenes, strict=True))
        return "answers stay UNKNOWN" in result.warnings[0] and scored(result.model, tests).unknown_rate == 1

    assert all(map(is_refused, range(2)))


def test_examples_of_one_label_or_of_trained_states_teach_nothing(toy, tmp_path):
    with pytest.raises(DatasetError, match="all of one label, true"):
        adapted(toy, lesson(tmp_path / "a", "Zorp(red box)", on_right_half("red box"), 5, 0))
    with pytest.raises(DatasetError, match="trained on all these states"):
        adapted(toy, toys.write_boxes(tmp_path / "b", 5, 0))
    assert not (tmp_path / "a" / "model").exists()


def test_the_report_compares_new_and_old_states_and_test_rows_stay_shut(toy, toy_folder, tmp_path):
    toys.write_boxes(
        tmp_path, 30, 7, facts=lambda boxes: toys.box_facts(boxes) | {"Zorp(red box)": on_right_half("red box")(boxes)}
    )
    rows = [json.loads(line) for line in (tmp_path / "labels.jsonl").read_text().splitlines()]
    (tmp_path / "secret.png").write_text("not a picture")
    secret = {"image": "secret.png", "facts": {"Zorp(red box)": True}, "split": "test"}
    toys.write_rows(tmp_path, [*rows[:15], *(row | {"split": "val"} for row in rows[15:]), secret])
    _, report = adapted(toy, tmp_path)
    held_out = {one.state: one for one in report.comparisons if one.split == "val"}
    assert held_out.pop("Zorp(red box)").after >= 0.85
    assert len(held_out) == 6
    assert all(not one.new and one.before == one.after for one in held_out.values())
    assert report.taught[0].true_examples + report.taught[0].false_examples <= 15
    with pytest.raises(OutputExistsError):
        phier.adapt(tmp_path, toy_folder, out=toy_folder)


def test_with_no_example_a_converse_answers_and_an_opposite_only_refutes(toy):
    picture = np.full((64, 64, 3), 120, np.uint8)
    picture[5:17, 5:17], picture[45:57, 45:57] = toys.COLOURS["red box"], toys.COLOURS["blue box"]
    under, right_of, touching = toy.ask(picture, ["Under(blue box, red box)", f"RightOf({PAIR})", f"Touching({PAIR})"])
    assert (under.truth, right_of.truth) == (Truth.TRUE, Truth.FALSE)
    assert math.isnan(touching.probability)

    hierarchy = type(toy.info.hierarchy)(predicates={"Lifted": {}, "Low": {"opposite": "Lifted"}})
    model = toy.changed(hierarchy=hierarchy)
    refuted, unproven, negated = model.ask(picture, ["Low(red box)", "Low(blue box)", "not Low(red box)"])
    assert (refuted.truth, unproven.truth, negated.truth) == (Truth.FALSE, Truth.UNKNOWN, Truth.TRUE)
    assert unproven.probability > 0.9


def test_an_unlike_second_object_is_guessed_by_elimination(calvin, desk_views):
    """The shipped head, as if it had been trained on Inside with the drawer alone."""
    vocabulary, fact = calvin.info.vocabulary, Fact("Inside", ("red block", "slider"))
    signatures = tuple(
        one.model_copy(update={"arguments": (one.arguments[0], ("drawer",))}) if one.predicate == "Inside" else one
        for one in vocabulary.signatures
    )
    model = calvin.changed(vocabulary=vocabulary.model_copy(update={"signatures": signatures}))
    rivals = ["Lifted(red block)", "OnTop(red block, table)", "Inside(red block, drawer)"]
    rivals += [f"OnTop(red block, {colour} block)" for colour in ("blue", "pink")]
    for view in desk_views[:10]:
        guess, *others = model.view(view.scene.frame).ask([str(fact), *rivals])
        assert guess.truth is Truth.UNKNOWN
        assert guess.probability == pytest.approx(1 - max(one.probability for one in others), abs=1e-3)


def test_the_shipped_model_learns_a_new_predicate(calvin, frames, desk_views):
    """That a block is somewhere other than on the work surface, under a name that says nothing."""
    known, new = Fact("OnTop", ("blue block", "table")), Fact("Dax", ("blue block",))
    pairs = zip(frames, desk_views, strict=True)
    rows = [(Sample(one.image, {new: not one.facts[known]}), view.scene) for one, view in pairs if known in one.facts]
    accuracies, old = [], [str(fact) for fact in frames[0].facts]
    for draw in range(5):
        order = [rows[index] for index in np.random.default_rng(draw).permutation(len(rows))]
        sides = [[row for row in order if row[0].facts[new] is label] for label in (True, False)]
        shown = [one for side in sides for row in side[:5] for one in shown_in(calvin, *row)]
        model = teach(calvin, shown, None, {})[0]
        accuracies.append(scored(model, [row for side in sides for row in side[5:]]).balanced_accuracy)
        for view in desk_views[draw::4]:
            then, now = ([one.probability for one in seeing.ask(old)] for seeing in (view, model.view_of(view.scene)))
            assert now == pytest.approx(then, abs=1e-3)
    assert np.mean(accuracies) >= 0.85
