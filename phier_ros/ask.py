"""The ROS half of `phier ground --node`: queries in and answers out, as JSON."""

from __future__ import annotations

import json
import sys

import rclpy

from phier_ros.client import Client

DISCOVERY, PATIENCE = 10.0, 600.0  # seconds; a first call may have many new names to encode


def main() -> None:
    name, queries = sys.argv[1], json.load(sys.stdin)
    rclpy.init(args=[])
    with Client(name=name, patience=PATIENCE) as client:
        if not client.wait_until_ready(DISCOVERY):
            sys.exit(f"there is no service {name}/query. Start the node in this ROS_DOMAIN_ID, or name it after --node")
        reply = client.ask(queries)
    rclpy.shutdown()
    if reply.error_code:
        sys.exit(" ".join(reply.message.split()))
    print(json.dumps([(one.query, one.truth.value, one.probability, one.reason) for one in reply]))


if __name__ == "__main__":
    main()
