"""The worker and the inference that it runs, with no DDS between them and the test."""

import gc
import time
import weakref
from collections import Counter
from types import SimpleNamespace

from drawn_scenes import by_colour, drawn
from rclpy.serialization import serialize_message
from ros_rig import LIFTED
from sensor_msgs.msg import Image

import phier
from phier.core.answer import Truth
from phier_ros.answering.streams import Streams
from phier_ros.answering.worker import Job, Worker, at_once
from phier_ros.common.parameters import NodeSettings
from phier_ros.common.queries import slices
from phier_ros.inputs.frames import Frame, Moment
from phier_ros.inputs.snapshot import Cameras


def frame(picture=None, arrival=0):
    shown = object() if picture is None else picture
    return Frame(serialize_message(Image()), Image, lambda _: shown, Moment(arrival, arrival))


def finished(work):
    try:
        while True:
            next(work)
    except StopIteration as done:
        return done.value


def test_a_shared_frame_is_given_up_after_max_frame_age():
    """The camera has a new frame at every look, and each call takes more than half of max_frame_age."""
    camera = SimpleNamespace(fresh_frame=lambda *_: frame(), check_unbroken_since=lambda *_: None)
    settings = NodeSettings(max_frame_age=0.1)
    worker = Worker(Cameras({"image": camera}, lambda: settings), lambda: settings, lambda: None)
    jobs = [Job(at_once(lambda snapshot: time.sleep(0.06) or snapshot), ("image",), 0, 0) for _ in range(10)]
    worker.submit(*jobs)
    uses = Counter(job.outcome.result(60).frames["image"].picture for job in jobs)
    worker.close()
    assert max(uses.values()) <= 3


def test_a_model_that_was_swapped_out_is_freed(toy_folder, lifted):
    models = [phier.load(toy_folder, "cpu") for _ in range(2)]
    old, shown = weakref.ref(models[0]), {camera: frame(lifted[True]) for camera in ("left", "right")}
    streams = Streams(lambda: models[0], NodeSettings, {})
    for camera, one in shown.items():
        streams.view(camera, one).ask(LIFTED)
    gc.collect()  # which makes it an old object
    del models[0]
    streams.view("left", shown["left"])
    assert old() is None


def test_a_frame_that_another_call_has_overtaken_does_not_end_the_memory(household):
    model = by_colour(household)()
    cup, plate, arm = ("cup", 40, 120, 30, 36), ("plate", 150, 130, 50, 30), ("arm", 20, 0, 70, 190)
    streams, query = Streams(lambda: model, NodeSettings, {}), "LeftOf(cup, plate)"

    def recall(second, *things):
        return streams.view("image", frame(drawn(things)[0], second * 10**9)).recall(query)[0]

    assert recall(1, cup, plate).age == 0
    assert [recall(3, cup, plate, arm).age, recall(2, cup, plate).age, recall(4, cup, plate, arm).age] == [2, 0, 3]
    assert streams.forget() == 1
    assert recall(5, cup, plate, arm).truth is Truth.UNKNOWN


def test_slices_keep_the_order_and_bring_few_new_names_each():
    queries = ["Open(", *(f"OnTop(part {index // 3}, table)" for index in range(30))]
    parts = list(slices(queries, 4))
    assert [query for part in parts for query in part] == queries
    assert [len(part) for part in parts] == [10, 12, 9]


def test_ids_outlast_an_overtaken_frame_a_new_model_and_a_new_activation(household):
    new_model, left, right = by_colour(household), ("cup", 40, 120, 30, 36), ("cup", 240, 120, 30, 36)
    models, kept = [new_model()], {}
    streams = Streams(lambda: models[-1], NodeSettings, kept)

    def ids(second, *things):
        cups = streams.view("image", frame(drawn(things)[0], second * 10**9)).objects("cup")
        return [one.id for one in sorted(cups, key=lambda one: one.box)]

    assert [ids(1, right), ids(4, left, right), ids(3, left, right)] == [[1], [2, 1], [2, 1]]
    models.append(new_model())
    assert ids(5, left, right) == [2, 1]
    streams.hand_over()
    streams = Streams(lambda: models[-1], NodeSettings, kept)
    assert ids(6, left, right) == [2, 1]
