"""The recorder, against stand-ins with the interface that OmniGibson's source has. OmniGibson itself is not run."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from phier import PhierError
from phier.data.dataset import read_dataset
from phier.omnigibson import Recorder


def thing(name, **states):
    """`states` maps each state's class to its instance. A relation's value is the names that it holds with."""

    def state(value):
        return SimpleNamespace(get_value=lambda other=None: np.bool_(value if other is None else other.name in value))

    return SimpleNamespace(name=name, states={type(kind, (), {}): state(value) for kind, value in states.items()})


def sensor(convert=np.asarray):
    ids = np.zeros((20, 30), np.int32)
    ids[5:10, 2:8], ids[5:15, 15:28], ids[18:] = 7, 300, 2
    observed = {"rgb": convert(np.full((20, 30, 4), 90, np.uint8)), "seg_instance": convert(ids)}
    info = {"seg_instance": {0: "background", 2: "floors_1", 7: "cup_1", 300: "cabinet_2"}}
    return SimpleNamespace(get_obs=lambda: (observed, info))


OBJECTS = {
    "coffee_cup": thing("cup_1", NextTo=["cabinet_2"], Inside=[], Under=["cabinet_2"]),
    "cabinet": thing("cabinet_2", NextTo=["cup_1"], Inside=[], Open=False, Under=[]),
    "apple": thing("apple_3", NextTo=[], Inside=["cabinet_2"]),
}


def test_frames_become_a_dataset_that_a_later_recorder_adds_to(tmp_path):
    Recorder(tmp_path).record(sensor(), OBJECTS, group="kitchen", split="val")
    Recorder(tmp_path).record(sensor(torch.from_numpy), OBJECTS)
    first, second = read_dataset(tmp_path)
    assert {str(fact) for fact, label in first.facts.items() if label} == {
        "Closed(cabinet)",
        "NextTo(coffee cup, cabinet)",
        "NextTo(cabinet, coffee cup)",
        "LeftOf(coffee cup, cabinet)",
        "OnLeft(coffee cup, cabinet)",
        "RightOf(cabinet, coffee cup)",
        "OnRight(cabinet, coffee cup)",
    }
    hidden = {str(fact) for fact, label in first.hidden_facts.items() if label}
    assert hidden == {"Inside(apple, cabinet)", "Contains(cabinet, apple)"}
    assert first.boxes == {"coffee cup": (2, 5, 8, 10), "cabinet": (15, 5, 28, 15)}
    assert (first.group, first.split, second.facts) == ("kitchen", "val", first.facts)


def test_what_omnigibson_cannot_tell_of_a_cloth_stays_unlabelled(tmp_path):
    def refusing(cause):
        def get_value(other):
            raise ValueError(cause)

        return SimpleNamespace(get_value=get_value)

    towel, box = thing("cup_1", OnTop=["cabinet_2"]), thing("cabinet_2")
    box.states[type("OnTop", (), {})] = refusing("Cannot detect if an object is on top of a cloth object.")
    Recorder(tmp_path).record(sensor(), {"towel": towel, "box": box})
    stacking = {str(fact): label for fact, label in read_dataset(tmp_path)[0].facts.items()}
    assert {fact: label for fact, label in stacking.items() if fact.startswith(("OnTop", "Under"))} == {
        "OnTop(towel, box)": True,
        "Under(box, towel)": True,
    }
    towel.states[type("OnTop", (), {})] = refusing("Object state is not initialized")
    with pytest.raises(ValueError, match="not initialized"):
        Recorder(tmp_path).record(sensor(), {"towel": towel, "box": box})


def test_a_thing_that_may_be_beneath_another_is_not_labelled_as_not_under_it(tmp_path):
    shoe, chair = thing("cup_1", OnTop=[], Under=["cabinet_2"]), thing("cabinet_2", OnTop=[], Under=[])
    Recorder(tmp_path).record(sensor(), {"shoe": shoe, "chair": chair})
    facts = read_dataset(tmp_path)[0].facts
    assert {str(fact): label for fact, label in facts.items() if fact.predicate == "Under"} == {
        "Under(chair, shoe)": False
    }


@pytest.mark.parametrize(("link", "x", "label"), [("fillable", 1, False), ("lights", 1, None), ("lights", 5, False)])
def test_a_container_with_no_fillable_volume_denies_nothing_within_its_bounds(tmp_path, link, x, label):
    cup, bowl = thing("cup_1", Inside=[]), thing("cabinet_2", Inside=[])
    bowl.links = {"meta": SimpleNamespace(is_meta_link=True, meta_link_type=link)}
    for one, corners in ((cup, [[x, 1, 1], [x + 1, 2, 2]]), (bowl, [[0, 0, 0], [4, 4, 4]])):
        one.states[type("AABB", (), {})] = SimpleNamespace(get_value=torch.tensor(corners).unbind)
    Recorder(tmp_path).record(sensor(), {"cup": cup, "bowl": bowl})
    facts = {str(fact): label for fact, label in read_dataset(tmp_path)[0].facts.items()}
    assert (facts.get("Inside(cup, bowl)"), facts.get("Contains(bowl, cup)")) == (label, label)


def test_wrong_use_is_refused(tmp_path):
    with pytest.raises(PhierError, match="seg_instance"):
        Recorder(tmp_path).record(SimpleNamespace(get_obs=dict), OBJECTS)
    with pytest.raises(PhierError, match="distinct names"):
        Recorder(tmp_path).record(sensor(), OBJECTS | {"Coffee Cup": OBJECTS["apple"]})
    with pytest.raises(PhierError, match="already holds"):
        Recorder(tmp_path.parent)


def test_it_imports_no_torch():
    script = "import sys, phier.omnigibson; sys.exit(bool({'torch', 'pybullet'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
