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
        ("camera_link", {0: BODY}, (1, 0, 0)),
    ],
    ids=["at the stamp", "static", "just behind", "stale", "not linked", "optical by its axes", "a body frame"],
)
def test_tf_comes_before_the_parameter(monkeypatch, frame_id, history, wanted):
    buffer, listener = Buffer({(frame_id, "base_link"): history}), SimpleNamespace(unregister=lambda: None)
    tf2 = SimpleNamespace(Buffer=lambda: buffer, TransformListener=lambda *_: listener, TransformException=LookupError)
    monkeypatch.setattr(gravity, "tf2", tf2)
    source = gravity.Gravity(SimpleNamespace(get_clock=rclpy.clock.ROSClock), NodeSettings(up=[2, 0, 0]))
    frame = SimpleNamespace(message=SimpleNamespace(header=Header(frame_id=frame_id)), stamp=NOW)
    assert source.up(0, frame).direction == pytest.approx(wanted)
    source.close()
