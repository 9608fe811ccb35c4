"""Detections as Isaac ROS and depthai-ros send them. vision_msgs has no wheel, so stand-ins have its fields."""

import math
from types import SimpleNamespace as Fields

import pytest
from phier_ros.msg import Instance, Objects

from phier import PhierError
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.detector_messages import read_detections, read_objects

CLASSES = ["person", "cup", "tv/monitor"]


def detection(class_id, x0, y0, x1, y1, score=0.9):
    middle = Fields(position=Fields(x=(x0 + x1) / 2, y=(y0 + y1) / 2), theta=0.0)
    results = [Fields(hypothesis=Fields(class_id=class_id, score=score))]
    return Fields(results=results, bbox=Fields(center=middle, size_x=x1 - x0, size_y=y1 - y0))


def read(*detections, **settings):
    """Of a camera of 1280 x 720."""
    return read_detections(
        Fields(detections=[detection(*one) for one in detections]), 1280, 720, NodeSettings(**settings)
    )


@pytest.mark.parametrize(
    ("size", "fit", "sent"),
    [
        ([640, 640], "letterbox", (160, 185, 320, 320)),
        ([320, 320], "stretch", (80, 40, 160, 160)),
        ([360, 360], "crop", (20, 45, 180, 180)),
        ([640, 360], "", (160, 45, 320, 180)),
        ([1, 1], "stretch", (0.25, 0.125, 0.5, 0.5)),
        ([0, 0], "", (320, 90, 640, 360)),
    ],
)
def test_class_numbers_get_their_names_and_boxes_the_cameras_pixels(size, fit, sent):
    given = read(("1", *sent), given_classes=CLASSES, given_size=size, given_fit=fit, given_names=["cup", "person"])
    assert given.pop("cup") == [pytest.approx([320, 90, 640, 360])]
    assert given == ({} if fit == "crop" else {"person": []})


@pytest.mark.parametrize(
    ("sent", "settings", "remedy"),
    [
        (("41", 0, 0, 9, 9), {"given_names": ["cup"]}, "41 is a number, and given_classes has 0"),
        (("41", 0, 0, 9, 9), {"given_classes": CLASSES, "given_size": [0, 0]}, "given_classes has 3"),
        (("1", 0, 0, 9, 9), {"given_classes": CLASSES}, "Set given_size"),
        (("1", 0, 0, 9, 9), {"given_classes": CLASSES, "given_size": [640, 640]}, "Set given_fit"),
        (("cup", 0, 0, 900, 300), {"given_size": [640, 360]}, "does not fit a picture of 640 x 360"),
        (("cup", 0.1, 0.1, 0.4, 0.4), {}, r"\[1, 1\] for shares"),
    ],
)
def test_what_would_be_misread_is_refused(sent, settings, remedy):
    with pytest.raises(PhierError, match=remedy):
        read(sent, **settings)


def test_an_empty_box_or_an_odd_class_fails_no_frame_and_makes_nothing_absent():
    sent = [("cup", 5, 5, 5, 9), ("tv/monitor", 1, 2, 30, 40), ("?", 1, 2, 30, 40), ("7", 1, 2, 30, 40)]
    names, expected = ["cup", "plate", "7"], {"tv monitor": [[1, 2, 30, 40]], "7": [[1, 2, 30, 40]], "plate": []}
    assert read(*sent, ("cup", 0, 0, math.nan, 9), given_names=names) == expected
    message = Objects(instances=[Instance(name=name, box=list(map(float, box))) for name, *box in sent])
    assert read_objects(message, 1280, 720, NodeSettings(given_names=names)) == expected


@pytest.mark.parametrize(
    ("scores", "settings", "count"),
    [
        ([0.9, 0.1], {}, 1),
        ([0.1], {}, None),
        ([math.nan], {}, None),
        ([0.0], {}, 1),
        ([0.1], {"given_min_score": 0}, 1),
    ],
)
def test_a_weak_detection_says_neither_that_the_object_is_there_nor_that_it_is_absent(scores, settings, count):
    settings, box = settings | {"given_names": ["cup"]}, [10.0, 10.0, 90.0, 90.0]
    objects = Objects(instances=[Instance(name="cup", box=box, score=one) for one in scores])
    expected = {"cup": [box] * count} if count else {}
    assert read(*(("cup", *box, one) for one in scores), **settings) == expected
    assert read_objects(objects, 1280, 720, NodeSettings(**settings)) == expected
