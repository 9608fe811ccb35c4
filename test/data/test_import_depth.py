"""`phier import bag` with depth, CameraInfo and transforms."""

import numpy as np
import pytest
from depth_bags import COLOUR, DEPTH, DEPTH_INFO, FRAMES, INFO, PICTURE, SHOT, STEP, Recorder
from depth_messages import compressed_depth_fields, depth_fields, rvl_fields, zstd_fields
from PIL import Image

from phier.data.recordings.transforms import Transforms

NEAR, WRONG = np.full_like(SHOT.millimetres, 700), np.full_like(SHOT.millimetres, 9000)


def depths(samples):
    return [sample.depth and np.unique(Image.open(sample.depth)).tolist() for sample in samples]


@pytest.mark.parametrize(
    ("ros1", "encode"), [(False, depth_fields), (True, depth_fields), (False, compressed_depth_fields)]
)
def test_each_frame_gets_its_own_depth_and_up(run, tmp_path, caplog, ros1, encode):
    samples = run("bag", Recorder(ros1).write(tmp_path, encode=encode), "--query", "Near(a, b)", "--up=1,0,0")
    for index, sample in enumerate(samples):
        assert np.array_equal(Image.open(sample.depth), SHOT.turned(2 * bool(index)).millimetres + index)
        assert sample.intrinsics == SHOT.intrinsics
    np.testing.assert_allclose([one.up for one in samples], [(0, -1, 0), (0, 1, 0), (0, 1, 0)], atol=1e-6)
    assert ((tmp_path / "out/labels.csv").read_text().count("Near"), caplog.text) == (FRAMES, "")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"without": [INFO, DEPTH_INFO]}, f"3 frames of {COLOUR} have no depth: the bag has no CameraInfo"),
        ({"depth_lens": (95, 90, 81.5, 57.5)}, "its focal length is 95, and the picture's 150"),
        ({"lag": STEP // 2}, "no stamp on"),
        ({"depth_frame": "depth_optical_frame"}, "no depth topic has their frame_id"),
        ({"encode": lambda values: depth_fields(values[::2])}, "another size"),
        ({"encode": lambda values: depth_fields(0 * values)}, "all holes"),
        ({"encode": lambda values: depth_fields(values // 10)}, "seems to be centimetres"),
        (
            {"encode": lambda values: depth_fields(np.roll(values, 7, 1))},
            f"3 frames of {COLOUR} have no depth: the depth is not registered",
        ),
    ],
)
def test_depth_that_will_not_do_is_left_out_with_its_cause(run, tmp_path, caplog, changes, words):
    samples = run("bag", Recorder().write(tmp_path, **changes))
    assert ([one.depth for one in samples], words in caplog.text) == ([None] * FRAMES, True)


def test_an_up_that_the_depth_contradicts_is_left_out(run, tmp_path, caplog):
    samples = run("bag", Recorder().write(tmp_path, without=["/tf"]), "--up=0,1,0")
    assert [(one.up, bool(one.depth)) for one in samples] == [(None, True), ((0, 1, 0), True), ((0, 1, 0), True)]
    assert f"1 frames of {COLOUR} have no up: up (0.00, 1.00, 0.00) cannot be so" in caplog.text


def test_a_body_frame_that_looks_down_gives_no_quarter_turn():
    transforms, down = Transforms(), (0, 0.5**0.5, 0, 0.5**0.5)
    transforms.add(Recorder().link(0, "world", "camera_link", down), static=True)
    assert transforms.up("camera_link", 0) == pytest.approx((0, 0, -1))


def test_up_is_given_where_the_transforms_do_not_tell(run, tmp_path):
    bag = Recorder().write(tmp_path, without=["/tf", DEPTH])
    assert "not a direction" in run("bag", bag, "--up=0,0,0")
    assert [one.up for one in run("bag", bag, "--up=0,9.8,0")] == [(0, 1, 0)] * FRAMES
    assert [one.up for one in run("bag", bag, out="plain")] == [None] * FRAMES
    assert not (tmp_path / "plain/labels.jsonl").exists()


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("/rgbd/depth/depth_registered", "/rgbd/confidence/confidence_map"),
        ("/rgbd/color/image_depth_rect", "/rgbd/color/image_ir_rect"),
        ("/rgbd/stereo/image_raw", "/rgbd/depth/confidence"),
        ("/rgbd/stereo/image_raw", "/rgbd/disparity/image_raw"),
        ("/rgbd/depth/image", "/rgbd/extra/image"),
        ("/rgbd/depth_registered/image_raw", "/rgbd/depth/image_raw"),
        ("/rgbd/depth/image_raw", "/other/depth/image_raw"),
    ],
)
def test_depth_is_chosen_by_what_a_topic_is_and_not_by_its_order(run, tmp_path, right, wrong):
    topics = [(right, depth_fields(NEAR)), (wrong, depth_fields(WRONG))]
    for name, order in {"first": topics, "last": topics[::-1]}.items():
        bag = Recorder().write(tmp_path / name, [DEPTH], others=dict(order))
        assert depths(run("bag", bag, "--count", 1, out=f"{name}/out")) == [[700]]


def test_a_confidence_map_is_no_depth_even_where_there_is_no_other(run, tmp_path, caplog):
    bag = Recorder().write(tmp_path, [DEPTH], others={"/rgbd/confidence_map": depth_fields(NEAR / 20)})
    assert depths(run("bag", bag)) == [None] * FRAMES
    assert "neither a picture nor depth" in caplog.text


def test_where_depth_is_unclear_the_user_names_it_and_its_unit(run, tmp_path, caplog):
    bag = Recorder().write(tmp_path, [DEPTH], others={"/rgbd/a": depth_fields(NEAR), "/rgbd/b": depth_fields(WRONG)})
    assert depths(run("bag", bag, out="unclear")) == [None] * FRAMES
    assert "it may be /rgbd/a or /rgbd/b. Name one with --depth-topic" in caplog.text
    assert "has no images on /rgbd/c" in run("bag", bag, "--depth-topic", "/rgbd/c")
    assert "Give the metres in one unit" in run("bag", bag, "--depth-scale", 5000)
    assert depths(run("bag", bag, "--depth-topic", "rgbd/b", "--depth-scale", 0.0002)) == [[1800]] * FRAMES


@pytest.mark.parametrize("gone", [[], [COLOUR, DEPTH]], ids=["with the raw topics", "without"])
def test_of_a_topic_and_its_copies_the_most_faithful_is_taken(run, tmp_path, caplog, gone):
    copies = {f"{DEPTH}/compressedDepth": rvl_fields(WRONG), f"{DEPTH}/zstd": zstd_fields(depth_fields(NEAR))}
    copies |= {f"{COLOUR}/compressed": {"format": "jpeg", "data": b"lossy"}, f"{COLOUR}/zstd": zstd_fields(PICTURE)}
    (sample,) = run("bag", Recorder().write(tmp_path, gone, others=copies), "--count", 1)
    assert np.array_equal(Image.open(sample.image), SHOT.picture)
    assert np.array_equal(Image.open(sample.depth), NEAR if gone else SHOT.millimetres)
    assert not caplog.text
