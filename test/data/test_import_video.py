"""`phier import video`, and the video topics of bags."""

import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from bags import compressed, frames, write_bag
from PIL import Image
from toys import ROOT

from phier.data.recordings.bag import read_bag
from phier.data.recordings.frame import Frame
from phier.data.recordings.video import read_video

BAGS = ROOT / "test" / "fixtures" / "bags"
COUNT = 30


def encoded(encoder):
    """Frames that tell their number by their red, at 10 Hz, with B-frames, and a key frame in every ten."""
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 128, 64, "yuv420p", Fraction(1, 10)
    encoder.options = {"g": "10", "sc_threshold": "0", "crf": "10", "x265-params": "log-level=none"}
    for index in range(COUNT):
        pixels = np.full((64, 128, 3), (8 * index, 100, 200), np.uint8)
        pixels[48:] = np.random.default_rng(index).integers(256, size=(16, 128, 1))
        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
        frame.pts = index
        yield from encoder.encode(frame)
    yield from encoder.encode(None)


def write_video(path, **options):
    with av.open(str(path), "w", options=options) as container:
        for packet in encoded(container.add_stream("libx264", 10)):
            container.mux(packet)
    return path


def packets(codec="libx264", label="h264"):
    return [compressed(label, bytes(packet)) for packet in encoded(av.CodecContext.create(codec, "w"))]


def numbers(samples):
    return [round(np.asarray(Image.open(sample.image))[:8, :, 0].mean() / 8) for sample in samples]


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts", "h264"])
def test_a_video_gives_frames_by_its_own_clock(run, tmp_path, caplog, suffix):
    samples = run("video", write_video(tmp_path / f"arm 1.{suffix}"), "--every", 0.95, "--query", "Open(drawer)")
    assert numbers(samples) == [0, 10, 19, 29]
    assert np.abs(np.asarray(Image.open(samples[1].image))[4, 4] - np.array([80, 100, 200])).max() <= 5
    assert not caplog.text


def test_hd_colours_are_true(run, tmp_path):
    with av.open(str(tmp_path / "hd.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10, {"colorspace": "bt709"}, width=64, height=64)
        frame = av.VideoFrame(64, 64, "yuv420p")
        for plane, red in zip(frame.planes, (63, 102, 240), strict=True):  # in BT.709; as BT.601 it would be darker
            plane.update(bytes([red]) * plane.buffer_size)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    (sample,) = run("video", tmp_path / "hd.mp4")
    assert np.abs(np.asarray(Image.open(sample.image)) - np.array([255, 0, 0])).max() <= 3


def first_frame(video):
    return next(read_video(video)).picture().astype(int)


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_phones_video_is_turned_and_mirrored_as_its_matrix_says(tmp_path, quarters, mirrored):
    stored = first_frame(video := write_video(tmp_path / "phone.mp4"))
    clockwise = np.linalg.matrix_power([[0, 1], [-1, 0]], quarters)
    (a, b), (c, d) = clockwise @ [[-1 if mirrored else 1, 0], [0, 1]] << 16
    content = bytearray(video.read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = np.array([a, b, 0, c, d], ">i4").tobytes()
    video.write_bytes(content)
    assert np.abs(first_frame(video) - np.rot90(stored, -quarters)[:, :: -1 if mirrored else 1]).max() <= 3


@pytest.mark.parametrize("name", ["video_hlg.mp4", "video_pq.mp4"])
def test_hdr_gives_the_colours_of_the_picture_that_it_was_made_of(name):
    original = np.asarray(Image.open(ROOT / "examples/blocks/right.png").convert("RGB"))
    assert np.abs(first_frame(ROOT / "test/fixtures/media" / name) - original).mean() < 4  # as stored, 10 and 21


def test_pixels_are_made_square(run, tmp_path):
    with av.open(str(tmp_path / "wide.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10)
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        container.mux(list(encoded(stream)))
    assert [Image.open(one.image).size for one in run("video", tmp_path / "wide.mp4", "--count", 2)] == [(192, 64)] * 2


@pytest.mark.parametrize(("name", "options"), [("cut.mkv", {}), ("cut.mp4", {"movflags": "faststart"})])
def test_a_cut_video_gives_its_start(run, tmp_path, caplog, name, options):
    video = write_video(tmp_path / name, **options)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert numbers(run("video", video, "--count", 99))[:8] == list(range(8))
    assert f"{video} breaks off" in caplog.text


def test_what_is_no_video_is_refused(run, tmp_path):
    video = write_video(tmp_path / "killed.mp4")
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert f"{video} is no video, or is cut off before its index" in run("video", video)
    assert "there is no video" in run("video", tmp_path / "nowhere.mp4")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("bag", ["h264_compressed_image", "compressed_video", "ffmpeg_packet"])
def test_each_message_type_of_video(run, monkeypatch, bag):
    pictures = [np.asarray(Image.open(sample.image)).astype(int) for sample in run("bag", BAGS / bag)]
    lefts = [np.flatnonzero((one[..., 0] - one[..., 1] > 100).any(0))[0] for one in pictures]
    assert np.diff(lefts).tolist() == [2] * 5  # a red square moves right

    monkeypatch.setitem(sys.modules, "av", None)
    (line,) = run("bag", BAGS / bag, out="without").splitlines()
    assert all(words in line for words in ("H.264", "/camera/", "pip install '.[video]'"))


@pytest.mark.parametrize(("codec", "label"), [("libx264", "H264"), ("libx265", "hevc_nvenc")])
def test_a_video_topic_comes_in_order_and_its_time_never_goes_back(run, tmp_path, caplog, codec, label):
    bag = write_bag(tmp_path, "ros1.bag", {"/video": packets(codec, label)})
    assert numbers(run("bag", bag, "--count", 99)) == list(range(COUNT))
    times = [frame.time for frame in read_bag(bag) if isinstance(frame, Frame)]
    assert times == sorted(times)
    assert not caplog.text


def test_frames_whose_key_frame_is_lost_are_left_out(run, tmp_path, caplog):
    (bag := tmp_path / "bag").mkdir()
    stream = packets()
    for name, part in {"a_0.mcap": stream[4:11], "a_2.mcap": stream[14:]}.items():
        write_bag(tmp_path, "ros2.mcap", {"/video": part}).rename(bag / name)
    (bag / "a_1.mcap").touch()
    assert numbers(run("bag", bag)) == [10, *range(20, 30)]
    assert "left out 12 frames of /video" in caplog.text


def test_without_a_decoder_the_other_topics_are_imported(run, tmp_path, caplog, monkeypatch):
    bag = write_bag(tmp_path, "mcap", {"/video": packets()[:10], "/camera": frames("bgr8")})
    monkeypatch.setitem(sys.modules, "av", None)
    assert len(run("bag", bag)) == 10
    assert "/video: it is H.264 video, and PyAV is not installed" in caplog.text
    assert "pip install '.[video]'" in run("video", next(bag.glob("*.mcap")), out="video")
