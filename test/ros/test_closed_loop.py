"""The demo and the tutorial as a user runs them, and the scene that they act in."""

import contextlib
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from itertools import takewhile

import pytest
from PIL import Image
from toys import ROOT

from phier.cli import main
from phier.sim.blocks_world import BlocksWorld

PUT_AWAY = (
    r"goal: put.*\(open-up [^\n]*1/1 seen, effects 2/2 seen\n\*\* [^\n]*slips[^\n]*\n[^\n]*it failed\n.*\(put-away"
)


def test_the_scene_allows_only_what_the_domain_does_and_is_judged_by_contacts():
    world = BlocksWorld(4, 1002)
    *_, below, top = max(world.towers, key=len)
    assert world.facts()[f"OnTop({top}, {below})"]
    assert [world.put(top, "table"), world.pick(below, "table"), world.pick(top, below)] == [False, False, True]
    assert (world.facts()[f"Lifted({top})"], world.facts()[f"OnTop({top}, {below})"]) == (True, False)
    assert world.put(top, below)
    knocked = world.knock()
    assert world.facts()[f"OnTop({knocked}, table)"]


@pytest.mark.parametrize(
    ("flags", "story"),
    [
        ([], PUT_AWAY + r".*\(shut [^\n]*effects 2/2 seen.*goal: fetch.*\(open-up .*\(fetch "),
        # Here a block is held just above the table, and only the taught gripper tells that it does not rest there.
        (["--blocks", "4", "--seed", "7"], r"^(?!.*it failed).*plan 1.*knocked off.*surprise.*plan 2.*\(pick-up "),
    ],
    ids=["kitchen", "blocks"],
)
def test_the_demo_reaches_its_goal(household, tmp_path, flags, story):
    command = [sys.executable, "-m", "examples.demo", "--animation", tmp_path / "demo.gif", *flags]
    printed = subprocess.check_output(command, cwd=ROOT, text=True, timeout=400)
    assert re.search(f"{story}.*simulator the goal is reached", printed, re.S)
    assert Image.open(tmp_path / "demo.gif").n_frames > 8


# Each `phier` of the tutorial would take longer to load the pretrained models than to work, so the test runs them.
PHIER_IN_THE_TEST = """
phier() {
  if [[ $* == *--node* ]]; then command phier "$@"; return; fi
  echo "${PWD@Q} ${*@Q}" >&$CHANNEL
  read -r status <&$CHANNEL
  cat "$TMPDIR/out" && cat "$TMPDIR/err" >&2 && return $status
}
"""


def test_the_tutorials_commands_give_what_it_shows(household, tmp_path, monkeypatch, capsys, caplog):
    blocks = re.findall(r"```(sh|text)\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    script, shown = ("".join(text for kind, text in blocks if kind == wanted) for wanted in ("sh", "text"))
    ours, theirs = socket.socketpair()
    with ours, (tmp_path / "output").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-ec", f"{PHIER_IN_THE_TEST}trap 'echo >&$CHANNEL' EXIT\n{script}"],
            cwd=ROOT,
            env=os.environ | {"TMPDIR": str(tmp_path), "CHANNEL": str(theirs.fileno())},
            stdout=output,
            stderr=output,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
        theirs.close()
        ours.settimeout(400)
        try:
            for folder, *arguments in takewhile(bool, map(shlex.split, ours.makefile())):
                monkeypatch.chdir(folder)
                status = main(arguments)
                for name, text in capsys.readouterr()._asdict().items():
                    (tmp_path / name).write_text(text)
                ours.sendall(b"%d\n" % status)
            status = shell.wait(400)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    printed = (tmp_path / "output").read_text() + caplog.text
    assert status == 0, printed
    assert len(shown.splitlines()) > 8
    assert [line for line in shown.splitlines() if line.removesuffix("…").strip() not in printed] == [], printed
