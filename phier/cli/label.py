"""phier label"""

from __future__ import annotations

import argparse
import importlib.util
import json
import logging
import secrets
import signal
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import phier
from phier.cli.common import VLM, Commands, add_command, at_least, show
from phier.core.errors import ConfigError, MissingExtraError
from phier.core.query import Fact
from phier.core.text_table import table
from phier.storage.shipped import find_model

if TYPE_CHECKING:
    from phier.labelling.store import Store

logger = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"


def register(commands: Commands) -> None:
    add = add_command(commands, "label", run, "model", "detector", "device", *VLM).add_argument
    add("source", metavar="DATASET", type=Path, help="or a folder of pictures, a video, a bag or a teaching folder")
    add("--query", action="append", default=[], help="a fact to label in each picture; may be repeated")
    add("--auto", action="store_true", help="with --vlm: label every picture, as model-labelled, and open no page")
    add("--port", type=_port, default=0, metavar="N", help="the port to listen on (default: a free one)")
    add("--out", type=Path, metavar="DIR", help="where an import goes (default: in or beside what is imported)")
    add("--count", type=at_least(1), help="frames to import from each camera (default: as last time, or 100)")
    add("--topic", action="append", default=[], help="of a bag; may be repeated (default: every image topic)")


def _port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"{text} is no port; give one up to 65535")
    return int(text)


def run(options: argparse.Namespace) -> None:
    """Label pictures in a browser, and teach a model from them."""
    for package in ("flask", "simplejson", "waitress"):
        if importlib.util.find_spec(package) is None:
            raise MissingExtraError(package, "label")
    from waitress.server import create_server

    from phier.labelling.server import learnable, make_app
    from phier.labelling.sources import dataset_of
    from phier.labelling.store import Store
    from phier.labelling.teacher import label_all
    from phier.labelling.worker import Worker
    from phier.predicates.vlm.scorer import VlmScorer

    vlm = VlmScorer.of(options.vlm, options.vlm_url, options.vlm_timeout)
    if options.auto and not vlm:
        raise ConfigError("--auto labels with a vision-language model. Name it with --vlm and --vlm-url")
    find_model(options.model)
    facts = [learnable(query) for query in options.query]
    store = Store(dataset_of(options.source, options.out, options.count, options.topic, options.query))
    for fact in facts:
        store.add_query(fact, keep_usual=False)
    token, load = secrets.token_hex(16), partial(phier.load, options.model, options.device, detector=options.detector)
    if options.auto and vlm:
        _report(options, store, label_all(store, load(), options.model, vlm))
        return
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with closing(Worker(store, load, vlm)) as worker:
        try:
            server = create_server(make_app(store, worker, token), host=LOOPBACK, port=options.port)
        except OSError as error:
            raise ConfigError(
                f"cannot listen on port {options.port} ({error.strerror}). Give another --port"
            ) from error
        link = f"http://{LOOPBACK}:{server.effective_port}/?token={token}"  # type: ignore[union-attr]
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        logger.info("Labels are saved in %s as you go. Ctrl-C ends this. Open:", store.path)
        print(json.dumps({"url": link, "dataset": str(store.path)}) if options.json else link, flush=True)
        server.run()  # until Ctrl-C


def _report(options: argparse.Namespace, store: Store, counts: Counter[tuple[Fact, phier.Truth]]) -> None:
    truths = {"true": phier.Truth.TRUE, "false": phier.Truth.FALSE, "unknown": phier.Truth.UNKNOWN}
    new = {str(fact): {word: counts[fact, one] for word, one in truths.items()} for fact in store.queries()}
    rows = table([("new labels", *truths), *((query, *each.values()) for query, each in new.items())])
    advice = f"They are model-labelled. Look them over with phier label, or teach them with phier adapt: {store.path}"
    show(options, {"dataset": str(store.path), "labels": new}, f"{rows}\n{advice}")
