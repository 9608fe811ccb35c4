"""Start the phier node. An argument left empty keeps the parameter file's value, or the node's default."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

# The parameters that have an argument of their own. Any other is set in the params_file.
PARAMETERS: dict[str, tuple[object, str]] = {
    "model": (str, "a shipped model's name, or a model folder"),
    "attribute_model": (str, "an attribute model's name or folder"),
    "device": (str, "auto, cpu, cuda or cuda:N"),
    "runtime": (str, "auto or torch"),
    "threads": (int, "CPU threads for the model"),
    "cameras": (list[str], "several image topics, such as [/left/image,/right/image]"),
    "image_decoder": (str, "builtin or cv_bridge"),
    "use_arrival_time": (bool, "true to date frames by their arrival, for a camera whose clock is wrong"),
    "use_sim_time": (bool, "true to take the time from /clock, as with a simulator or a bag"),
    "teaching": (bool, "false to refuse teaching"),
    "teaching_folder": (str, "where what is taught is kept"),
}
OTHER_ARGUMENTS = {
    "image_topic": "the camera's topic, raw or compressed; the node listens on `image` without it",
    "params_file": "a YAML file of node parameters, like config/classifier.yaml",
}


def _node(context: LaunchContext) -> list[Node]:
    given = {name: value for name, value in context.launch_configurations.items() if value}
    overrides = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, (kind, _) in PARAMETERS.items()
        if name in given
    }
    if "params_file" in given and not Path(given["params_file"]).is_file():  # launch_ros would only warn
        raise FileNotFoundError(f"params_file {given['params_file']} does not exist. Give the path of a YAML file")
    return [
        Node(
            package="phier_ros",
            executable="classifier",
            name="phier",
            output="screen",
            parameters=[source for source in (given.get("params_file"), overrides) if source],
            remappings=[("image", given["image_topic"])] if "image_topic" in given else [],
        )
    ]


def generate_launch_description() -> LaunchDescription:
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in (OTHER_ARGUMENTS | {name: text for name, (_, text) in PARAMETERS.items()}).items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_node)])
