"""The scenes that are built in code."""

import json
import shutil
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from phier.cli import main
from phier.core.query import Fact
from phier.data.dataset import read_dataset
from phier.sim.blocks import table_top
from phier.sim.kit import props, units, wares
from phier.sim.kit.facts import Facts
from phier.sim.kit.paint import PLAIN
from phier.sim.kit.shapes import Layout
from phier.sim.kit.stage import Stage
from phier.sim.kitchen_world import KitchenWorld

PAPERS_TEN = {"Open", "Closed", "Inside", "Contains", "NextTo", "OnLeft", "OnRight", "OnTop", "Touching", "Under"}


def render(scene, out, *options):
    return main(["render", scene, "--out", str(out), "--workers", "1", *map(str, options)])


def test_labels_follow_contacts_and_geometry():
    rng = np.random.default_rng(0)

    def cube(name, *place):
        return wares.block(name, 0.05, 0.05, 0.05).moved(place)

    table = table_top(4, 4, PLAIN)
    cupboard = units.cabinet(rng, "cupboard", (0.5, 0.4, 0.5), units.Style.draw(rng), True).moved((1, 1, 0))
    hand = props.gripper(rng, 0.05, 0.05).moved((-0.5, 0, 0.22))
    cubes = [cube("a", 0, 0, 0), cube("b", 0.01, 0, 0.05), cube("c", 0, 0.05, 0), cube("d", 0.5, 0, 0)]
    cubes += [cube("held", -0.5, 0, 0.2), cube("stowed", 1, 1.2, units.BOARD), cube("e", 0.595, 0, 0)]
    layout = Layout([table, cupboard, *cubes, hand], hand)
    boxes = {"a": (10, 0, 20, 9), "b": (10, 0, 21, 9), "c": (2, 0, 12, 9), "d": (50, 0, 60, 9)}
    facts = Facts(layout, Stage()).listed(layout.things[:-1], combinations(layout.things[:-1], 2), boxes, False)

    def true(predicate):
        return {" ".join(fact.arguments) for fact, label in facts.items() if label and fact.predicate == predicate}

    assert true("OnTop") == {"a table", "b a", "c table", "d table", "e table", "cupboard table"}
    assert true("Under") == {"table a", "a b", "table c", "table d", "table e", "table cupboard"}
    assert (true("Inside"), true("Contains")) == ({"stowed cupboard"}, {"cupboard stowed"})
    assert (true("Lifted"), true("Open"), true("Closed")) == ({"held"}, {"cupboard"}, set())
    assert true("Clear") == {"b", "c", "d", "e", "held", "stowed"}
    assert (true("NextTo"), true("OnLeft"), true("OnRight")) == ({"a c", "c a"}, {"c a"}, {"a c"})
    assert true("LeftOf") == {"c a", "c b", "a d", "b d", "c d"}
    assert {"a c", "b a", "stowed cupboard"} < true("Touching")
    assert not {"b table", "d e", "held table"} & true("Touching")
    assert Fact("NextTo", ("d", "e")) not in facts  # too close to call
    assert facts[Fact("LeftOf", ("a", "b"))] is False


def test_a_bowl_is_in_its_drawer_and_never_the_drawer_in_the_bowl():
    world = KitchenWorld(3, 1002)
    assert not world.move("bowl", "countertop", "drawer")
    assert (world.swing("drawer", True), world.move("bowl", "countertop", "drawer")) == (True, True)
    assert [fact for fact, holds in world.facts().items() if holds and fact.startswith("Inside")] == [
        "Inside(bowl, drawer)"
    ]


def test_household_frames_cover_the_predicates_and_record_attributes(renders):
    samples = renders["household"]
    labels = {(fact.predicate, label) for sample in samples for fact, label in sample.facts.items()}
    assert {(name, label) for name in PAPERS_TEN | {"LeftOf", "RightOf", "Clear"} for label in (True, False)} <= labels
    assert {key for sample in samples for one in sample.attributes.values() for key in one} == {
        "colour",
        "material",
        "state",
    }
    assert all(sample.mask_values.keys() - sample.boxes.keys() for sample in samples), "each frame lists absent objects"
    assert any(sample.hidden_facts for sample in samples)
    assert len({Image.open(sample.image).size for sample in samples}) > 2
    for sample in samples:
        assert {name for fact in sample.facts for name in fact.arguments} <= sample.boxes.keys()


def test_blocks_stand_on_one_thing_and_have_the_colour_of_their_name(renders):
    hues = []
    for sample in renders["blocks"]:
        true = [fact for fact, label in (sample.facts | sample.hidden_facts).items() if label]
        for name in sample.attributes.keys() - {"table"}:
            assert sum(fact.predicate in ("OnTop", "Lifted") and fact.arguments[0] == name for fact in true) == 1
            assert name == f"{sample.attributes[name]['colour']} block"
        picture, segments = np.asarray(Image.open(sample.image)), np.asarray(Image.open(sample.mask_image))
        for channel, name in enumerate(("red block", "green block", "blue block")):
            if name in sample.attributes:
                hues.append(picture[segments == sample.mask_values[name]].mean(0).argmax() == channel)
    assert len(hues) > 15
    assert np.mean(hues) > 0.9
    assert any(label for one in renders["blocks"] for fact, label in one.facts.items() if fact.predicate == "Lifted")


@pytest.mark.parametrize("scene", ["household", "blocks"])
def test_shards_from_two_machines_join_into_the_same_dataset(scene, renders, tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    for index, folder in enumerate((here, there)):
        assert render(scene, folder, "--seed", 7, "--split", "test", "--count", 4, "--shard", f"{index}/2") == 0
    assert [json.loads(line)["image"] for line in (there / "shard-1-of-2.jsonl").open()] == [
        "images/000001.png",
        "images/000003.png",
    ]
    shutil.copytree(there, here, dirs_exist_ok=True)
    made = (here / "images" / "000001.png").stat().st_mtime_ns
    (here / "images" / "000003.png").unlink()
    assert render(scene, here, "--seed", 7, "--split", "test", "--count", 5) == 0
    assert (here / "images" / "000001.png").stat().st_mtime_ns == made
    for joined, whole in zip(read_dataset(here), renders[scene][:5], strict=True):
        assert joined.facts == whole.facts
        assert np.array_equal(Image.open(joined.image), Image.open(whole.image))


def test_a_shard_past_the_last_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit):
        render("blocks", tmp_path, "--shard", "4/4")
    assert "0/4" in capsys.readouterr().err
