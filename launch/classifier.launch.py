"""Start the phier node. An argument left empty keeps the parameter file's value, or the node's default."""

from pathlib import Path
from tempfile import NamedTemporaryFile

import yaml
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

# The parameters that have an argument of their own. Any other is set in the params_file.
PARAMETERS: dict[str, tuple[object, str]] = {
    "model": (str, "a shipped model's name, or a model folder"),
    "attribute_model": (str, "an attribute model's name or folder"),
    "detector": (str, "a transformers zero-shot detector, by name or folder"),
    "vlm": (str, "a vision-language model, which is asked about what would be UNKNOWN"),
    "vlm_url": (str, "its OpenAI-compatible server, such as http://localhost:11434/v1"),
    "device": (str, "auto, cpu, cuda or cuda:N"),
    "runtime": (str, "auto or torch"),
    "threads": (int, "CPU threads for the model"),
    "cameras": (list[str], "several image topics, such as [/left/image,/right/image]"),
    "depths": (list[str], "the registered depth topics of several cameras"),
    "depth_scale": (float, "the metres in a unit of 16-bit depth, or a list with one for each of depths"),
    "camera_infos": (list[str], "their CameraInfo topics, if those are not beside the images"),
    "level_frames": (list[str], "tf2 frames whose z axis is up, such as [world]"),
    "up": (list[float], "where tf2 does not say: up in each camera's optical frame, such as [0,1,0] for upside down"),
    "frame_axes": (str, "body if the pictures' frame_id has x forward and z up, and tf2 does not show it"),
    "given_objects": (list[str], "the topics of your own detector, one for each camera, such as [/detections]"),
    "image_decoder": (str, "builtin or cv_bridge"),
    "use_arrival_time": (bool, "true to date frames by their arrival, for a camera whose clock is wrong"),
    "use_sim_time": (bool, "true to take the time from /clock, as with a simulator or a bag"),
    "memory": (float, "seconds for which a hidden object is remembered"),
    "teaching": (bool, "true to let every caller in the ROS domain teach the node"),
    "teaching_folder": (str, "where what is taught is kept"),
}
OTHER_ARGUMENTS = {
    "image_topic": "the camera's topic, raw or compressed; the node listens on `image` without it",
    "depth_topic": "its depth, registered to the picture; the node listens on `depth` without it",
    "camera_info_topic": "its CameraInfo, if that is not beside image_topic",
    "params_file": "a YAML file of node parameters, like config/classifier.yaml",
}
TOPICS = ("image", "depth", "camera_info")
# ROS merges sections of the same name, and then lets the one that first appeared last win, however specific it is. So
# the arguments also go under a name that means this node in any namespace, but that no parameter file has.
SECTIONS = ("/**", "/**/**/phier")


def _overriding_file(values: dict[str, object]) -> str:
    with NamedTemporaryFile("w", prefix="phier_arguments_", suffix=".yaml", delete=False, encoding="utf-8") as file:
        for section in SECTIONS:  # one by one, since ROS cannot read the aliases that YAML has for repeats
            yaml.safe_dump({section: {"ros__parameters": values}}, file, allow_unicode=True)
    return file.name


def _value(context: LaunchContext, name: str, kind: object) -> object:
    if kind == list[str] and not (text := context.launch_configurations[name]).lstrip().startswith("["):
        return [text]
    is_listed = kind is float and "[" in context.launch_configurations[name]
    if kind == list[float] or is_listed:  # ROS refuses a list that mixes 0 and 0.5
        return [float(one) for one in context.launch_configurations[name].strip(" []()").replace(",", " ").split()]
    return ParameterValue(LaunchConfiguration(name), value_type=kind).evaluate(context)


def _node(context: LaunchContext) -> list[Node]:
    given = {name: value for name, value in context.launch_configurations.items() if value}
    overrides = {name: _value(context, name, kind) for name, (kind, _) in PARAMETERS.items() if name in given}
    if "params_file" in given and not Path(given["params_file"]).is_file():  # launch_ros would only warn
        raise FileNotFoundError(f"params_file {given['params_file']} does not exist. Give the path of a YAML file")
    return [
        Node(
            package="phier_ros",
            executable="classifier",
            name="phier",
            output="screen",
            parameters=[file for file in (given.get("params_file"), overrides and _overriding_file(overrides)) if file],
            remappings=[(topic, given[f"{topic}_topic"]) for topic in TOPICS if f"{topic}_topic" in given],
        )
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in (OTHER_ARGUMENTS | {name: text for name, (_, text) in PARAMETERS.items()}).items()
    ]
    # The group keeps the empty defaults from the files that are included after this one.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=_node)])])
