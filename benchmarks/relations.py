"""The relation head on rendered rooms that it never saw, by what it is given."""

from __future__ import annotations

import argparse
from pathlib import Path

import phier
from benchmarks.record import RESULTS, write_result
from phier.data.outlines import Outlines, shard_files
from phier.learning.relations.batches import Pairs, Senses
from phier.learning.relations.train import score_relations
from phier.nn.relations import RelationNetwork
from phier.runtime.model import Model


def accuracies(model: Model, head: RelationNetwork, pairs: Pairs, senses: Senses) -> dict[str, float]:
    """Balanced, by predicate."""
    scores = score_relations(head, pairs, model.info.vocabulary.predicates, model.network.predicate_texts, senses)
    return {
        name: float((logits[labels] >= 0).float().mean() + (logits[~labels] < 0).float().mean()) / 2
        for name, (logits, labels) in scores.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("tests", type=Path, help="from `phier render rooms`, with another seed than in training")
    add("--model", default="household", help="a name or a folder")
    add("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()

    model = phier.load(options.model, "cpu", runtime="torch")
    if not (model.info.relations and model.network.relations):
        raise SystemExit(f"{options.model} has no relation head")
    terms = model.info.relations.forms, model.info.hierarchy
    tests = Pairs(Outlines.join(list(map(Outlines.read, shard_files(options.tests)))), *terms)
    senses = {one.value: accuracies(model, model.network.relations, tests, one) for one in Senses}
    write_result(options.results / "relations_rooms.json", options.tests, {"pairs": len(tests), "senses": senses})


if __name__ == "__main__":
    main()
