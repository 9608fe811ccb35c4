"""Topic names from parameters, and why a topic may be silent."""

from __future__ import annotations

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from phier.core.errors import ConfigError

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def resolved(node: Node, parameter: str, name: str) -> str:
    try:
        return str(node.resolve_topic_name(name))
    except Exception as error:  # rclpy has several kinds for a wrong name
        raise ConfigError(f"{parameter} has {name!r}, which is no topic name. Write one such as /left/image") from error


def is_remapped(node: Node, name: str) -> bool:
    return bool(node.resolve_topic_name(name) != node.resolve_topic_name(name, only_expand=True))


def is_unheard(offered: ReliabilityPolicy, wanted: ReliabilityPolicy) -> bool:
    return (offered, wanted) == (ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE)


def described(node: Node, topic: str, kind: type, reliability: ReliabilityPolicy) -> str:
    """With its publishers, and any mismatch of type or QoS. `kind` is of sensor_msgs."""
    publishers = node.get_publishers_info_by_topic(topic)
    notes = [f"{len(publishers)} publisher{'' if len(publishers) == 1 else 's'}"]
    expected = f"sensor_msgs/msg/{kind.__name__}"
    for publisher in publishers:
        if publisher.topic_type != expected:
            notes.append(f"{publisher.node_name} sends {publisher.topic_type}, not {expected}")
        elif is_unheard(publisher.qos_profile.reliability, reliability):
            notes.append(f"QoS mismatch: {publisher.node_name} is best effort, so set image_reliability:=best_effort")
    return f"{topic} ({'; '.join(notes)})"
