"""The node's process: `python -m phier_ros.classifier`, or `ros2 run phier_ros classifier`."""

from __future__ import annotations

import ctypes
import gc
import logging
import math
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn

from phier.cli.checkup import check_interpreter

if TYPE_CHECKING:
    from phier_ros.node import ClassifierNode

LAST_REPLIES, REPLY_GRACE = 3.0, 0.2  # seconds at most for the last replies to be sent, and then for them to leave
M_ARENA_MAX = -8  # from malloc.h


def _make_node() -> ClassifierNode:
    from phier_ros.node import ClassifierNode

    return ClassifierNode()


def main(make_node: Callable[[], ClassifierNode] = _make_node, needs_model: bool = True) -> NoReturn:
    """Exits with status 0 on SIGINT and SIGTERM, and with 1 if the node cannot start."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    if needs_model and (finding := check_interpreter()).status == "fault":
        sys.exit(finding.message)
    # transformers would import this GPU compiler, which takes 90 MB, and nothing here compiles.
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]
    # glibc would give each thread a heap of its own, and what one has freed is then of no use to the others.
    if configure := getattr(ctypes.CDLL(None), "mallopt", None):
        configure(M_ARENA_MAX, 1)
    gc.disable()  # until the model is loaded: the imports make a million objects, and hardly any garbage
    logging.basicConfig(format="[%(levelname)s] %(message)s")
    logging.getLogger("phier").setLevel(logging.INFO)
    status = _run(make_node, signals)
    sys.stdout.flush()
    os._exit(status)  # a thread may still be loading the model, and cannot be interrupted


def _run(make_node: Callable[[], ClassifierNode], signals: list[int]) -> int:
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from phier.core.errors import ConfigError

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
    except ConfigError as error:
        rclpy.logging.get_logger("phier").error(str(error))
        rclpy.shutdown()
        sys.exit(1)  # the ordinary way, by which DDS frees the half-made node's shared memory
    stopping = threading.Event()
    spinner = threading.Thread(target=_serve, args=(node, signals, stopping), name="phier-executor", daemon=True)
    spinner.start()
    while spinner.is_alive() and not signals:
        time.sleep(0.1)

    spinner.join(timeout=LAST_REPLIES if node.is_replying else 1)
    if stopping.is_set():  # or else it is held up, as by loading the model, and is not waited for
        spinner.join()
    if not spinner.is_alive():
        node.destroy_node()
        rclpy.shutdown()
    return 0 if signals else 1


def _serve(node: ClassifierNode, signals: list[int], stopping: threading.Event) -> None:
    """Returns after a signal, or if the node cannot start. No other thread may remove what the executor waits on."""
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.lifecycle import TransitionCallbackReturn

    if node.settings.read().autostart:
        for transition in (node.trigger_configure, node.trigger_activate):
            if transition() != TransitionCallbackReturn.SUCCESS:
                return
    gc.enable()
    executor = SingleThreadedExecutor()
    executor.add_node(node)

    def spin(busy: Callable[[], bool], seconds: float = math.inf) -> None:
        end = time.monotonic() + seconds
        while busy() and time.monotonic() < end:
            try:
                executor.spin_once(timeout_sec=0.25)
            except Exception:  # as when a client leaves before its reply
                node.get_logger().error(traceback.format_exc())

    spin(lambda: not signals)
    stopping.set()
    node.stop_answering()
    spin(lambda: node.is_replying, LAST_REPLIES)
    spin(lambda: True, REPLY_GRACE)


if __name__ == "__main__":
    main()
