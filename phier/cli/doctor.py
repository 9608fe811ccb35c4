"""phier doctor"""

from __future__ import annotations

import argparse
import json

from phier.cli.checkup import Finding, check_interpreter, check_model, check_vlm
from phier.cli.common import VLM, Commands, add_command, at_least, run_with_ros, show
from phier.cli.depth import add_depth_scale
from phier.core.errors import ConfigError
from phier.core.text_table import table


def register(commands: Commands) -> None:
    add = (parser := add_command(commands, "doctor", run, "model", "device", *VLM)).add_argument
    add("--topic", default="/image", help="the camera's (default: %(default)s)")
    add("--depth-topic", help="its depth, registered to the picture (default: /depth, if that is published)")
    add_depth_scale(parser)
    add("--camera-info-topic", help="its CameraInfo (default: /camera_info, and the one beside --topic)")
    add("--seconds", type=at_least(1), default=5, help="how long to listen to the camera (default: %(default)s)")
    add("--use-sim-time", action="store_true", help="take the time from /clock, as the node then must too")


def run(options: argparse.Namespace) -> None:
    """Check the interpreter, device, model, topic, QoS, encoding, frame rate, clock and depth, and name each remedy."""
    findings = [check_interpreter(), *check_model(options.model, options.device)]
    findings += check_vlm(options.vlm, options.vlm_url, options.vlm_timeout)
    topics = {"cameras": options.topic, "depths": options.depth_topic, "camera_infos": options.camera_info_topic}
    parameters = {name: [topic] for name, topic in topics.items() if topic is not None}
    parameters |= {} if options.depth_scale is None else {"depth_scale": options.depth_scale}
    try:
        rows = run_with_ros("probe", [json.dumps([options.seconds, options.use_sim_time, parameters])])
        findings += [Finding(*row) for row in json.loads(rows)]
    except ConfigError as error:
        findings.append(Finding("topic", "fault", str(error)))
    show(options, [finding._asdict() for finding in findings], table(findings))
    if faults := [finding.check for finding in findings if finding.status == "fault"]:
        raise ConfigError(f"mend the {', then the '.join(faults)}, and run this again")
