"""Bags of an RGB-D camera."""

import numpy as np
from depth_messages import FRAME, depth_fields, info_fields
from depth_scenes import shoot
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

SHOT, FRAMES, STEP = shoot(), 3, 200_000_000
COLOUR, DEPTH, INFO = "/rgbd/color/image_raw", "/rgbd/aligned_depth_to_color/image_raw", "/rgbd/color/camera_info"
DEPTH_INFO = "/rgbd/aligned_depth_to_color/camera_info"
PICTURE = depth_fields(SHOT.picture.reshape(len(SHOT.picture), -1), "rgb8") | {"width": SHOT.picture.shape[1]}
TF = "tf2_msgs/msg/TFMessage"
LEVEL, ROLLED, OPTICAL = (0, 0, 0, 1), (1, 0, 0, 0), (-0.5, 0.5, -0.5, 0.5)  # as x, y, z, w


class Recorder:
    """An RGB-D camera on a wrist that rolls over after the first frame. Its depth is recorded a frame late."""

    def __init__(self, ros1=False):
        self.ros1, self.store = ros1, get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST)
        if TF not in self.store.types:
            self.store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))

    def make(self, kind, *values, **fields):
        return self.store.types[kind.replace("/", "/msg/")](*values, **fields)

    def header(self, stamp, frame_id=FRAME):
        time = self.make("builtin_interfaces/Time", *divmod(stamp, 10**9))
        return self.make("std_msgs/Header", **{"seq": 0} if self.ros1 else {}, stamp=time, frame_id=frame_id)

    def image(self, header, fields):
        kind = "sensor_msgs/Image" if "encoding" in fields else "sensor_msgs/CompressedImage"
        return self.make(kind, header, **fields | {"data": np.frombuffer(fields["data"], np.uint8)})

    def info(self, header, shot=SHOT):
        (height, width, k, p), window = info_fields(shot).values(), (0, 0, 0, 0, False)
        rest = np.zeros(0), k, np.zeros(9), p, 0, 0, self.make("sensor_msgs/RegionOfInterest", *window)
        return self.make("sensor_msgs/CameraInfo", header, height, width, "", *rest)

    def link(self, stamp, parent, child, rotation):
        parts = self.make("geometry_msgs/Vector3", 0, 0, 1), self.make("geometry_msgs/Quaternion", *rotation)
        pose = self.make("geometry_msgs/Transform", *parts)
        link = self.make("geometry_msgs/TransformStamped", self.header(stamp, parent), child, pose)
        return self.make("tf2_msgs/TFMessage", [link])

    def messages(self, encode=depth_fields, depth_frame=FRAME, lag=0, others=None, depth_lens=SHOT.intrinsics):
        """`others` are further topics, with the fields of their images. They come first."""
        yield DEPTH_INFO, 10**18, self.info(self.header(0, depth_frame), SHOT._replace(intrinsics=depth_lens))
        yield "/tf_static", 10**18, self.link(0, "wrist", FRAME, OPTICAL)
        yield INFO, 10**18, self.info(self.header(0))
        for index in range(FRAMES):
            stamp = 10**18 + index * STEP
            yield "/tf", stamp, self.link(stamp, "base_link", "wrist", ROLLED if index else LEVEL)
            shot = SHOT.turned(2 * bool(index))
            for topic, fields in ((others or {}) | {COLOUR: PICTURE | {"data": shot.picture.tobytes()}}).items():
                yield topic, stamp, self.image(self.header(stamp), fields)
            depth = self.image(self.header(stamp - lag, depth_frame), encode(shot.millimetres + np.uint16(index)))
            yield DEPTH, stamp + STEP, depth

    def write(self, folder, without=(), **changes):
        folder.mkdir(exist_ok=True)
        path, connections = folder / ("rgbd.bag" if self.ros1 else "rgbd"), {}
        serialise = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        with rosbag1.Writer(path) if self.ros1 else rosbag2.Writer(path, version=9) as writer:
            for topic, time, message in (one for one in self.messages(**changes) if one[0] not in without):
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=self.store)
                writer.write(connections[topic], time, serialise(message, message.__msgtype__))
        return path
