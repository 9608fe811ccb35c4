"""The node under load: a 30 Hz camera, eight clients, ever new object names, and a model swap midway."""

from __future__ import annotations

import argparse
import threading
import time
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from phier_ros.action import Adapt
from phier_ros.srv import SaveExample
from rclpy.action import ActionClient

from benchmarks.record import RESULTS, memory, write_result
from benchmarks.workload import Photograph, photographs
from examples.rig import Rig, running_node
from phier_ros.client import Client

CLIENTS, FACTS = 8, 30
WARM_UP = 0.1  # of the run
PATIENCE = 300.0  # seconds, after which a call counts as unanswered
EXAMPLES = 6


def keep_asking(rig: Rig, number: int, photo: Photograph, end: float, calls: list[tuple[int, float]]) -> None:
    """Each call names an object that no call has named."""
    with Client(rig.node, patience=PATIENCE) as client:
        for turn in count():
            if (start := time.monotonic()) > end:
                return
            reply = client.ask([*photo.facts(FACTS), f"OnTop(part {number} {turn}, {photo.objects[0]})"], timeout=30)
            calls.append((reply.error_code, time.monotonic() - start))


def swap(rig: Rig, photos: Sequence[Photograph]) -> int:
    """Teach a made-up predicate through the node's own interfaces, and return the action's error code."""

    def outcome(future: Any) -> Any:
        rclpy.spin_until_future_complete(rig.node, future, timeout_sec=2 * PATIENCE)
        return future.result()

    save, adapt = (
        rig.node.create_client(SaveExample, "phier/save_example"),
        ActionClient(rig.node, Adapt, "phier/adapt"),
    )
    save.wait_for_service(PATIENCE)
    for index in range(EXAMPLES):
        label = {"true_facts" if index % 2 else "false_facts": [f"Wanted({photos[0].objects[0]})"]}
        if code := outcome(save.call_async(SaveExample.Request(**label))).error_code:
            return int(code)
    adapt.wait_for_server(PATIENCE)
    return int(outcome(outcome(adapt.send_goal_async(Adapt.Goal())).get_result_async()).result.error_code)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("dataset", type=Path, help="photographs with boxes")
    add("--model", default="household")
    add("--minutes", type=float, default=20)
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    photos, seconds = photographs(options.dataset), 60 * options.minutes
    calls: list[tuple[int, float]] = []
    swaps: list[int] = []
    samples: list[tuple[float, float]] = []
    with running_node(options.model, rate=30) as rig:
        rig.cameras.show([photos[0].picture])
        start = time.monotonic()
        threads = [
            threading.Thread(target=keep_asking, args=(rig, one, photos[one % len(photos)], start + seconds, calls))
            for one in range(CLIENTS)
        ]
        threads.append(threading.Timer(seconds / 2, lambda: swaps.append(swap(rig, photos))))
        for thread in threads:
            thread.start()
        for tick in count():
            if not any(thread.is_alive() for thread in threads):
                break
            rig.cameras.show([np.roll(photos[tick // 20 % len(photos)].picture, tick % 97, 1)])  # no two frames alike
            samples.append(((time.monotonic() - start) / seconds, memory(rig.process.pid, "VmRSS")))
            time.sleep(0.25)
        peak = memory(rig.process.pid)
    shares, resident = np.array(samples).T
    warm, last = (float(np.median(resident[(shares >= at) & (shares < at + WARM_UP)])) for at in (WARM_UP, 1 - WARM_UP))
    content = {
        "minutes": options.minutes,
        "calls": len(calls),
        "error_codes": dict(Counter(code for code, _ in calls)),
        "swap_error_code": swaps[0],
        "median_seconds": float(np.median([one for _, one in calls])),
        "longest_seconds": max(one for _, one in calls),
        "gigabytes": {"after_warm_up": warm, "at_the_end": last, "peak": peak},
        "growth": last / warm - 1,
    }
    write_result(options.results / "soak.json", options.dataset, content)


if __name__ == "__main__":
    main()
