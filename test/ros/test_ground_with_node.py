"""`phier ground --node`, with the mock as the node."""

import json

import pytest
from problems import BLOCKS, DOMAIN, THREE, initial
from ros_rig import Rig
from toys import ROOT

from phier.cli import main

pytestmark = pytest.mark.usefixtures("ros")
SCRIPT = """
unlisted: false
steps:
  - facts: {Visible(cup#1): true, Visible(cup#2): true, Clear(cup#1): true, Lifted(cup#2): true,
            "OnTop(cup#1, table)": true, "OnTop(cup#2, table)": false, Clear(cup#2): false, Open(cup#1): unknown}
"""


def test_like_objects_are_matched_and_the_nodes_own_hierarchy_holds(tmp_path, capsys):
    """Only this model's hierarchy says that what is clear is open, which the script leaves unknown."""
    info = json.loads((ROOT / "models" / "household" / "model.json").read_text())
    info["hierarchy"] = {"predicates": {"Clear": {"parent": "Open"}, "Open": {}}}
    domain = DOMAIN.replace("(:predicates", "(:predicates (open ?x - block)")
    problem = THREE.format("(holding a1)").replace("a b c", "a1 a2 a3").replace("(on a b)", "(and)")
    bindings = (BLOCKS / "bindings.yaml").read_text() + "types: {block: cup}"
    files = {
        "model.json": json.dumps(info),
        "script": SCRIPT,
        "domain": domain,
        "problem": problem,
        "bindings": bindings,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with Rig(program=("-m", "phier_ros.mock"), script=tmp_path / "script", model=tmp_path, cold=True) as rig:
        node = f"{rig.ready().namespace}/phier"
        arguments = [tmp_path / "domain", tmp_path / "problem", "--bindings", tmp_path / "bindings", "--node", node]
        assert main(["ground", *map(str, arguments), "--unknown", "best-guess", "--json"]) == 0
        content = json.loads(capsys.readouterr().out)
    assert content["matches"] == {"a1": ["cup#2"], "a2": ["cup#1"], "a3": [None]}
    assert initial(domain, content["problem"]) == {"(holding a1)", "(ontable a2)", "(clear a2)", "(open a2)"}
