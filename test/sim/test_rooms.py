import json

import numpy as np
import yaml
from toys import ROOT

from phier.cli import main
from phier.data.outlines import UNLABELLED
from phier.sim.kit.facts import UNSEEN, Facts
from phier.sim.kit.furniture import chair
from phier.sim.kit.shapes import Layout
from phier.sim.kit.wares import block, bowl
from phier.sim.rooms.forms import FURNITURE, THINGS, build


def test_every_form_of_the_relation_head_is_built_and_stands_on_the_floor():
    forms = yaml.safe_load((ROOT / "config" / "forms.yaml").read_text())["forms"]
    assert {*THINGS, *FURNITURE, "counter", "floor", "gripper"} == set(forms)
    rng, floor = np.random.default_rng(0), block("floor", 9, 9, 0.1).moved((0, 0, -0.1))
    for form in sorted({*THINGS, *FURNITURE} - {"shelf"}):  # a shelf may hang on the wall
        for _ in range(12):
            (thing,) = build(form, rng)
            assert (thing.name, Layout([floor, thing]).host(thing)) == (form, (floor, floor.spaces[0]))


def test_labels_are_read_from_where_things_stand():
    rng = np.random.default_rng(0)
    seat, dish = chair(rng), bowl(rng, filled=0).moved((1, 0, 0.004))
    things = [block("floor", 9, 9, 0.1).moved((0, 0, -0.1)), seat, block("cloth", 0.4, 0.4, 0.004).moved((1, 0, 0))]
    things += [dish, block("bottle", 0.04, 0.04, 0.3).moved(dish.cavity.floor), block("bag", 0.1, 0.1, 0.1)]
    things += [block("book", 0.1, 0.1, 0.02).moved(seat.spaces[0].floor)]
    tables = Facts(Layout(things)).tables(np.array([UNSEEN] * len(things)))

    def pairs(predicate, label):
        return {f"{things[a].name} {things[b].name}" for a, b in np.argwhere(tables[predicate] == label) if a != b}

    assert pairs("OnTop", 1) == {"chair floor", "cloth floor", "bowl cloth", "bag floor", "book chair"}
    assert pairs("OnTop", UNLABELLED) == {"bowl floor"}
    assert (pairs("Inside", 1), pairs("Inside", UNLABELLED)) == ({"bottle bowl"}, {"book chair"})
    assert pairs("Beneath", 1) == {"bag chair"}
    assert {"bottle bowl", "book chair"} < pairs("Touching", 1)
    assert "bag chair" in pairs("Touching", 0) & pairs("NextTo", 0)


def test_a_folder_of_the_rooms_that_an_earlier_release_drew_is_not_continued(tmp_path, capsys):
    (tmp_path / "dataset.json").write_text(json.dumps({"format_version": 1, "source": {"scene": "rooms", "seed": 0}}))
    assert main(["render", "rooms", "--count", "1", "--out", str(tmp_path)]) == 1
    assert "rooms of another release" in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["dataset.json"]
