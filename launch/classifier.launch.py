"""Start the phier node. An argument left empty keeps the parameter file's value, or the node's default."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

TEXT_PARAMETERS = {
    "model": "a shipped model's name, or a model folder",
    "device": "auto, cpu, cuda or cuda:N",
    "image_decoder": "builtin or cv_bridge",
}
OTHER_ARGUMENTS = {
    "image_topic": "the camera's topic, raw or compressed; the node listens on `image` without it",
    "params_file": "a YAML file of node parameters, like config/classifier.yaml",
    "use_sim_time": "true to take the time from /clock, as with a simulator or a bag",
}


def _node(context: LaunchContext) -> list[Node]:
    given = {name: value for name, value in context.launch_configurations.items() if value}
    overrides = {name: ParameterValue(given[name], value_type=str) for name in TEXT_PARAMETERS if name in given}
    if "use_sim_time" in given:
        overrides["use_sim_time"] = ParameterValue(LaunchConfiguration("use_sim_time"), value_type=bool)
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
        for name, description in (TEXT_PARAMETERS | OTHER_ARGUMENTS).items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_node)])
