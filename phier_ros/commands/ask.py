"""The ROS half of `phier ground --node`: queries in, and the answers and the model's name out, as JSON."""

from __future__ import annotations

import json
import sys
import time
import uuid

import rclpy

from phier_ros.client import Client
from phier_ros.serving_model import ServingModel

DISCOVERY, PATIENCE = 10.0, 600.0  # seconds; a first call may have many new names to encode
TELLING = 3.0  # seconds to wait for the node's diagnostics, which come once a second


def main() -> None:
    (name, service), queries = sys.argv[1:3], json.load(sys.stdin)
    rclpy.init(args=[])
    listener = rclpy.create_node(f"_phier_ask_{uuid.uuid4().hex[:12]}", start_parameter_services=False)
    model = ServingModel(listener, name)
    with Client(name=name, patience=PATIENCE) as client:
        if not client.wait_until_ready(DISCOVERY):
            sys.exit(f"there is no service {name}/query. Start the node in this ROS_DOMAIN_ID, or name it after --node")
        reply = client.recall(queries) if service == "recall" else client.ask(queries)
    deadline = time.monotonic() + TELLING
    while model.name is None and not reply.error_code and time.monotonic() < deadline:
        rclpy.spin_once(listener, timeout_sec=0.1)
    listener.destroy_node()
    rclpy.shutdown()
    if reply.error_code:
        sys.exit(" ".join(reply.message.split()))
    rows = [(one.query, one.truth.value, one.probability, one.reason, one.age) for one in reply]
    print(json.dumps({"model": model.name, "answers": rows}))


if __name__ == "__main__":
    main()
