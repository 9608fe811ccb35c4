"""The node under load and faults: clients with ever new names, bursts, spoilt frames, camera deaths and a swap."""

from __future__ import annotations

import argparse
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rclpy
from builtin_interfaces.msg import Duration
from phier_ros.action import Adapt
from phier_ros.msg import ErrorCode, PredicateState, PredicateStates
from phier_ros.srv import QueryPredicates, RecallPredicates, SaveExample, WatchPredicates
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile

from benchmarks.record import RESULTS, memory, write_result
from benchmarks.workload import Photograph, photographs
from examples.rig import Rig, running_node
from phier.core.quality import find_flaw
from phier_ros.common.parameters import NodeSettings
from phier_ros.inputs.frames import SECOND, nanoseconds

CLIENTS, FACTS, WATCHED, BURST, EXAMPLES = 8, 30, 4, 1000, 6
SERVICES = (QueryPredicates, "phier/query"), (RecallPredicates, "phier/recall")
PATIENCE = 300.0  # seconds, after which a call counts as unanswered
RETRY = 0.5  # seconds of rest after an error
DIGITS = ("cup", "bowl", "pan", "jar", "box", "lid", "pen", "key", "bag", "tin")  # a number in a name is only a tag
MAX_AGE = NodeSettings().max_frame_age
# What the camera does in each minute, until which second.
MINUTE = (("clean", 20), ("dead", 27), ("clean", 35), ("burst", 45), ("spoilt", 53), ("clean", 60))


class Call(NamedTuple):
    sent: float  # these times are the wall clock's, as the stamps are
    seconds: float
    error_code: int | None  # None if it got no reply
    true_stamps: list[float]  # of the frames that its TRUE answers were read from


@dataclass
class Log:
    calls: list[Call] = field(default_factory=list)
    burst_calls: list[Call] = field(default_factory=list)
    facts: list[tuple[float, list[float]]] = field(default_factory=list)  # when each message came; its true_stamps
    spans: list[tuple[str, float, float]] = field(default_factory=list)  # what the camera did, from when until when
    samples: list[tuple[float, float]] = field(default_factory=list)  # the share of the run, and resident GB


def true_stamps(states: Sequence[Any]) -> list[float]:
    return [nanoseconds(one.header.stamp) / SECOND for one in states if one.truth == PredicateState.TRUTH_TRUE]


def call_at_once(client: Any, requests: Sequence[list[str]]) -> list[Call]:
    sent = time.time()
    futures, calls = [client.call_async(client.srv_type.Request(queries=one)) for one in requests], []
    for future in futures:
        while not future.done() and time.time() < sent + PATIENCE:
            time.sleep(0.02)
        code, states = (future.result().error_code, future.result().states) if future.done() else (None, [])
        calls.append(Call(sent, time.time() - sent, code, true_stamps(states)))
    return calls


def keep_asking(client: Any, number: int, photo: Photograph, end: float, log: Log) -> None:
    """Each call names an object that no call has named."""
    for turn in count():
        if time.time() > end:
            return
        name = " ".join(DIGITS[int(digit)] for digit in f"{turn:04}{number}")
        log.calls += call_at_once(client, [[*photo.facts(FACTS), f"OnTop({name}, {photo.objects[0]})"]])
        time.sleep(RETRY if log.calls[-1].error_code else 0)


def burst(client: Any, photo: Photograph, log: Log) -> None:
    log.burst_calls += call_at_once(client, [photo.facts(2)] * BURST)


def call(rig: Rig, kind: Any, name: str, **fields: object) -> Any:
    client = rig.node.create_client(kind, f"phier/{name}")
    client.wait_for_service(PATIENCE)
    while (reply := outcome(rig, client.call_async(kind.Request(**fields)))).error_code == ErrorCode.ERROR_BUSY:
        time.sleep(RETRY)
    return reply


def outcome(rig: Rig, future: Any) -> Any:
    rclpy.spin_until_future_complete(rig.node, future, timeout_sec=2 * PATIENCE)
    return future.result()


def swap(rig: Rig, photos: Sequence[Photograph]) -> int:
    """Teach a made-up predicate through the node's own interfaces, and return the action's error code."""
    adapt = ActionClient(rig.node, Adapt, "phier/adapt")
    for index in range(EXAMPLES):
        label = {"true_facts" if index % 2 else "false_facts": [f"Wanted({photos[0].objects[0]})"]}
        if code := call(rig, SaveExample, "save_example", timeout=Duration(sec=60), **label).error_code:
            return int(code)
    adapt.wait_for_server(PATIENCE)
    return int(outcome(rig, outcome(rig, adapt.send_goal_async(Adapt.Goal())).get_result_async()).result.error_code)


def spoilt(picture: np.ndarray, other: np.ndarray, turn: int) -> np.ndarray:
    """In turn: dark, cut off in grey, torn between two scenes, and with the lens covered."""
    rows = np.arange(len(picture))[:, None, None] / len(picture)
    grey = np.uint8(128)
    covered = np.random.default_rng(turn).normal((70, 35, 30), 2, picture.shape).astype(np.uint8)
    kinds = [picture // 16, np.where(rows < 0.75, picture, grey), np.where(rows < 0.5, picture, other), covered]
    return kinds[turn % len(kinds)]


def film(rig: Rig, photos: Sequence[Photograph], client: Any, seconds: float, others: list[Any], log: Log) -> None:
    """Work the camera and send the bursts, for as long as any of the `others` threads runs."""
    start, doing, since = time.time(), "clean", time.time()
    for tick in count():
        minute, second = divmod(int(elapsed := time.time() - start), 60)
        due = next(what for what, until in MINUTE if second < until) if elapsed < seconds else "clean"
        photo, other = (photos[(minute + one) % len(photos)].picture for one in (0, 1))
        picture = np.pad(photo, ((0, 0), (tick % 97, 0), (0, 0)), "reflect")[:, : photo.shape[1]]  # no two are alike
        before = time.time()
        rig.cameras.show([] if due == "dead" else [spoilt(picture, other, minute) if due == "spoilt" else picture])
        if due != doing:
            log.spans.append((doing, since, before))
            doing, since = due, time.time()
            if due == "burst":
                others.append(threading.Thread(target=burst, args=(client, photos[minute % len(photos)], log)))
                others[-1].start()
        if not any(thread.is_alive() for thread in others):
            return
        log.samples.append((elapsed / seconds, memory(rig.process.pid, "VmRSS")))
        time.sleep(0.25)


def judge(log: Log) -> dict[str, object]:
    """A call's TRUE is stale if its frame was too old when it was sent; a watched one, if it outlasts its camera."""
    calls, spoilt_spans = [*log.calls, *log.burst_calls], [span[1:] for span in log.spans if span[0] == "spoilt"]
    stale = sum(one.sent - stamp > MAX_AGE for one in calls for stamp in one.true_stamps)
    expiries = []
    for _, start, end in (span for span in log.spans if span[0] == "dead"):
        limit = start + MAX_AGE + 1
        standing = [stamps for at, stamps in log.facts if at <= limit][-1:]
        stale += sum(map(len, standing + [stamps for at, stamps in log.facts if limit < at < end]))
        if any([stamps for at, stamps in log.facts if at <= start][-1:]):
            expiries.append(next((at for at, stamps in log.facts if at > start and not stamps), end) - start)
    answered = [one.seconds for one in log.calls if one.error_code == ErrorCode.OK]
    stamps = [stamp for each in (*(one.true_stamps for one in calls), *(one for _, one in log.facts)) for stamp in each]
    return {
        "calls": len(calls),
        "burst_calls": len(log.burst_calls),
        "unanswered": sum(one.error_code is None for one in calls),
        "error_codes": dict(Counter(one.error_code for one in calls if one.error_code is not None)),
        "camera_deaths": sum(span[0] == "dead" for span in log.spans),
        "deaths_with_a_true_watched_fact": len(expiries),
        "longest_expiry_seconds": max(expiries, default=0.0),
        "trues": len(stamps),
        "stale_trues": stale,
        "trues_from_spoilt_frames": sum(start < stamp < end for stamp in stamps for start, end in spoilt_spans),
        "median_seconds": float(np.median(answered)),
        "longest_seconds": max(answered),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("dataset", type=Path, help="photographs with boxes")
    add("--model", default="household")
    add("--minutes", type=float, default=30)
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    photos = [one for one in photographs(options.dataset) if not find_flaw(one.picture)]
    seconds, log, swaps = 60 * options.minutes, Log(), list[int]()
    with running_node(options.model, rate=30, teaching="true") as rig:
        node, executor = rclpy.create_node("load"), SingleThreadedExecutor()
        *clients, burster = (
            node.create_client(*SERVICES[number % 2], qos_profile=QoSProfile(depth=BURST))
            for number in range(CLIENTS + 1)
        )
        node.create_subscription(
            PredicateStates, "phier/facts", lambda one: log.facts.append((time.time(), true_stamps(one.states))), 100
        )
        executor.add_node(node)
        spinner = threading.Thread(target=executor.spin, daemon=True)
        spinner.start()
        rig.cameras.show([photos[0].picture])
        watched = [f"{denial}{fact}" for photo in photos for fact in photo.facts(WATCHED) for denial in ("", "not ")]
        call(rig, WatchPredicates, "watch", queries=watched)
        rig.client.ask([fact for photo in photos for fact in photo.facts(FACTS)], timeout=PATIENCE)  # encodes the names
        end = time.time() + seconds
        threads = [
            threading.Thread(target=keep_asking, args=(client, number, photos[number % len(photos)], end, log))
            for number, client in enumerate(clients)
        ]
        threads.append(threading.Timer(seconds / 2, lambda: swaps.append(swap(rig, photos))))
        for thread in threads:
            thread.start()
        film(rig, photos, burster, seconds, threads, log)
        peak = memory(rig.process.pid)
        executor.shutdown()
        spinner.join()
    shares, resident = np.array(log.samples).T
    tenths = [float(np.median(resident[np.floor(10 * shares) == tenth])) for tenth in range(10)]
    warm, last = tenths[1], tenths[-1]
    content = {
        "minutes": options.minutes,
        **judge(log),
        "swap_error_code": swaps[0],
        "gigabytes": {"after_warm_up": warm, "at_the_end": last, "peak": peak},
        "gigabytes_by_tenths": [round(one, 3) for one in tenths],
        "growth": last / warm - 1,
    }
    write_result(options.results / "soak.json", options.dataset, content)


if __name__ == "__main__":
    main()
