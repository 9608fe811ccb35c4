"""A thing that hangs in an arm which the detector takes for something else."""

import numpy as np
import pytest
from drawn_scenes import HEIGHT, INTRINSICS, WIDTH, drawn

from phier import Truth
from phier.core.names import ANYTHING
from phier.core.observation import Observation
from phier.perception.detect import Detection, Place, Recorded
from phier.predicates.decide.fuse import fuse
from phier.sim.blocks_world import BlocksWorld

BOXES = {"cup": [145, 95, 175, 131], "table": [40, 100, 280, 230]}
ARM = [132, 0, 188, 116]
FACTS = ["OnTop(cup, table)", "Lifted(cup)"]


@pytest.fixture(scope="module")
def ask(household):
    picture = drawn([])[0]
    frame = household.frame(picture)

    def ask(arm, given=(), **geometry):
        things = Detection(0.0, [Place(np.array(arm) / ([WIDTH, HEIGHT] * 2), 0.0, None, noun="gripper")])
        seen = frame.given(Observation.of(picture, BOXES | dict(given), **geometry))
        return household.view_of(household.perceiver.scene(seen, [Recorded({ANYTHING: things})])).ask(FACTS)

    return ask


def test_it_is_neither_called_resting_nor_held(ask):
    answers = ask(ARM)
    assert [one.truth for one in answers] == [Truth.UNKNOWN] * 2
    assert all("may hold it. Move the arm away" in one.reason for one in answers)


@pytest.mark.parametrize(
    "arm",
    [[20, 0, 76, 116], [132, 0, 188, 60], [132, 0, 188, 200], [132, 50, 188, 116], [10, 0, 310, 116]],
    ids=["beside", "withdrawn", "passes behind", "stands alone", "a wall"],
)
def test_only_what_comes_from_above_and_ends_at_it_counts(ask, arm):
    assert [one.truth for one in ask(arm)] == [Truth.TRUE, Truth.FALSE]


def test_what_lies_along_the_top_edge_is_no_arm(ask):
    assert [ask([x, 0, 320 - x, 86])[0].truth for x in (101, 120)] == [Truth.TRUE, Truth.UNKNOWN]


def test_a_pile_on_it_is_no_arm(ask):
    assert ask(ARM, {"block": [146, 70, 174, 99]})[0].truth is Truth.TRUE


def test_depth_or_the_users_own_gripper_settles_it(ask):
    assert ask(ARM, {"gripper": [10, 10, 50, 60]})[0].truth is Truth.TRUE
    geometry = {"depth": np.linspace(2, 1, HEIGHT)[:, None].repeat(WIDTH, 1), "intrinsics": INTRINSICS}
    reached, free = (ask(arm, **geometry) for arm in (ARM, [20, 0, 76, 116]))
    assert [one.probability for one in reached] == pytest.approx([one.probability for one in free])


def test_the_camera_that_sees_the_arm_has_a_say_beside_one_that_misses_it(ask):
    resting, _ = fuse([ask(ARM), ask([20, 0, 76, 116])])
    assert resting.truth is Truth.UNKNOWN


def test_a_lifted_block_is_not_on_the_table_and_the_others_are(household):
    """Each lifted block has the table behind it, and the detector names no gripper."""
    lifted, resting = [], []
    for seed, camera in ((31, 0), (35, 1), (41, 0)):
        world = BlocksWorld(3 + seed % 3, seed)
        world.towers = [[block] for block in world.blocks]
        world.pick(world.blocks[seed % len(world.blocks)], "table")
        view = household.look(world.render()[camera])
        for block in world.blocks:
            (lifted if block == world.held else resting).extend(view.ask(f"OnTop({block}, table)"))
    assert [(one.truth, "may hold it" in one.reason) for one in lifted] == [(Truth.UNKNOWN, True)] * 3
    assert np.mean([one.truth is Truth.TRUE for one in resting]) > 0.7
