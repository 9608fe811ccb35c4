"""Up by tf2. That has no wheel, so a stand-in with its interface holds the transforms."""

from types import SimpleNamespace

import pytest
import rclpy
from geometry_msgs.msg import Quaternion, TransformStamped
from rclpy.time import Time
from std_msgs.msg import Header

from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs import gravity
from phier_ros.inputs.frames import SECOND

# From a level frame to the camera's (REP 103), as x, y, z, w.
UPRIGHT, UPSIDE_DOWN, BODY = (0.5, -0.5, 0.5, 0.5), (0.5, 0.5, 0.5, -0.5), (0.0, 0.0, 0.0, 1.0)
TILTED, DOWN, ON_ITS_SIDE = (
    (0.0, -0.316228, 0.0, 0.948683),
    (0.0, -(0.5**0.5), 0.0, 0.5**0.5),
    (0.5**0.5, 0.0, 0.0, 0.5**0.5),
)
NOW = 100 * SECOND


class Buffer(dict):
    """By target and source, the rotation at each stamp."""

    def lookup_transform(self, target_frame, source_frame, time):
        history = self.get((target_frame, source_frame), {})
        if (stamp := time.nanoseconds or max(history, default=None)) not in history:
            raise LookupError
        found = TransformStamped(header=Header(stamp=Time(nanoseconds=stamp).to_msg()))
        found.transform.rotation = Quaternion(**dict(zip("xyzw", history[stamp], strict=True)))
        return found


@pytest.mark.parametrize(
    ("frame_id", "history", "wanted"),
    [
        ("optical", {NOW: UPSIDE_DOWN, NOW + 1: UPRIGHT}, (0, 1, 0)),
        ("optical", {0: UPRIGHT}, (0, -1, 0)),
        ("optical", {NOW - SECOND // 10: UPRIGHT}, (0, -1, 0)),
        ("optical", {NOW - SECOND: UPRIGHT}, (1, 0, 0)),
        ("optical", {}, (1, 0, 0)),
        ("rgb_camera_link", {0: UPSIDE_DOWN}, (0, 1, 0)),
    ],
    ids=["at the stamp", "static", "just behind", "stale", "not linked", "optical by its axes"],
)
def test_tf_comes_before_the_parameter(monkeypatch, frame_id, history, wanted):
    assert ups(monkeypatch, frame_id, [history], up=[2, 0, 0])[0].direction == pytest.approx(wanted)


def ups(monkeypatch, frame_id, histories, **settings):
    """Of one camera's frames in turn."""
    buffer, listener = Buffer(), SimpleNamespace(unregister=lambda: None)
    tf2 = SimpleNamespace(Buffer=lambda: buffer, TransformListener=lambda *_: listener, TransformException=LookupError)
    monkeypatch.setattr(gravity, "tf2", tf2)
    source = gravity.Gravity(SimpleNamespace(get_clock=rclpy.clock.ROSClock), NodeSettings(**settings))
    frame, found = SimpleNamespace(message=SimpleNamespace(header=Header(frame_id=frame_id)), stamp=NOW), []
    for history in histories:
        buffer[frame_id, "base_link"] = history
        found.append(source.up(0, frame))
    source.close()
    return found


@pytest.mark.parametrize(
    ("frame_id", "poses", "axes", "wanted", "is_body"),
    [
        ("camera_link", [BODY], "auto", (0, -1, 0), True),
        ("camera_link", [TILTED], "auto", (0, -0.8, -0.6), True),
        ("camera_link", [DOWN], "auto", (0, 0, -1), True),
        ("camera_link", [TILTED, BODY, ON_ITS_SIDE], "auto", (1, 0, 0), True),
        ("camera_link", [ON_ITS_SIDE], "body", (1, 0, 0), True),
        ("rgb_camera_link", [UPRIGHT, UPRIGHT, DOWN], "auto", (-1, 0, 0), False),
        ("camera_optical_frame", [DOWN], "auto", (-1, 0, 0), False),
        ("camera", [DOWN], "optical", (-1, 0, 0), False),
    ],
)
def test_a_body_frame_is_told_from_an_optical_one(monkeypatch, frame_id, poses, axes, wanted, is_body):
    last = ups(monkeypatch, frame_id, [{0: one} for one in poses], frame_axes=axes)[-1]
    assert (last.direction, last.is_body) == (pytest.approx(wanted, abs=1e-5), is_body)
