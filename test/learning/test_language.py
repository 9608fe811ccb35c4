"""`phier hierarchy`, against an OpenAI-compatible server on loopback and a real local model."""

import json
import re

import pytest
import toys
from stand_in_server import StandIn

from phier.cli import main
from phier.learning.language.oracle import read_letter
from phier.predicates.hierarchy import Hierarchy

SPECIAL_CASES = {("on top", "touching"), ("stacked", "on top"), ("stacked", "touching")}
PAIRS = {frozenset(("open", "closed")): "they are opposites", frozenset(("on top", "under")): "one is the other"}
FAMILIES = [{"touching", "on top", "stacked", "under"}, {"open", "closed", "ajar"}]
NAMES = ["Stacked", "Touching", "OnTop", "Under", "Open", "Closed", "Ajar=a is a little open"]


def knowledgeable(prompt, special_cases=SPECIAL_CASES):
    question, options = prompt.split("\n")[0], dict(re.findall(r"^([A-D])\) (.*)$", prompt, re.MULTILINE))

    def quoted(text):
        return tuple(re.findall(r'"([^"]+)"', text))

    if "special case" in question:
        return max(
            options, key=lambda letter: 2 * (quoted(options[letter]) in special_cases) + ("neither" in options[letter])
        )
    if "relate" in question:
        wanted = PAIRS.get(frozenset(quoted(question)), "neither")
        return next(letter for letter, option in options.items() if option.startswith(wanted))
    family = next((family for family in FAMILIES if quoted(question)[0] in family), set())
    return max(options, key=lambda letter: (quoted(options[letter])[0] in family, options[letter]))


@pytest.fixture
def server(monkeypatch):
    def answer(request):
        reply = server.judge(request.prompt)
        return (reply, {}, "no") if isinstance(reply, int) else reply

    with StandIn(answer) as server:
        server.judge = knowledgeable
        monkeypatch.setenv("OPENAI_API_KEY", "test-key")
        monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
        yield server


@pytest.fixture
def infer(server, tmp_path, capsys):
    def run(*arguments, out="h.yaml"):
        options = [
            "--endpoint",
            server.url,
            "--llm",
            "m",
            "--cache",
            tmp_path / "cache",
            "--out",
            tmp_path / out,
            "--json",
        ]
        status = main(["hierarchy", *map(str, [*arguments, *options])])
        printed = capsys.readouterr()
        return (None, printed.err) if status else (Hierarchy.read(tmp_path / out), json.loads(printed.out))

    return run


def check_links(hierarchy):
    assert hierarchy.ancestors("OnTop") == ["Touching"]
    assert hierarchy.ancestors("Stacked") == ["OnTop", "Touching"]
    assert hierarchy.linked("Under", "converse") == ["OnTop"]
    assert hierarchy.linked("Open", "opposite") == ["Closed"]
    assert hierarchy.predicates["Ajar"].related == ("Open",)


def test_judgements_become_links_and_are_cached(server, infer):
    hierarchy, counts = infer(*NAMES)
    check_links(hierarchy)
    assert "model-labelled by m" in hierarchy.source
    sent = {(one.path, one.body["model"], one.headers.get("authorization")) for one in server.requests}
    assert sent == {("/v1/chat/completions", "m", None)}  # the key is not this server's
    asked = len(server.requests)
    again, counts = infer(*NAMES, out="again.yaml")
    assert (again, len(server.requests), counts["cached"]) == (hierarchy, asked, counts["questions"])
    assert "already holds" in infer(*NAMES)[1]


@pytest.mark.parametrize("size", [10, 40])
def test_one_more_predicate_costs_questions_in_proportion(infer, tmp_path, size):
    base = Hierarchy(
        source="mine", predicates={f"P{index}": {"parent": "P0"} if index else {} for index in range(size)}
    )
    (tmp_path / "base.yaml").write_text(base.to_yaml())
    hierarchy, counts = infer("Wet", "p1", "--extend", tmp_path / "base.yaml")
    assert counts["added"] == ["Wet"]
    assert counts["questions"] == 6 * size - 2
    assert {name: hierarchy.predicates[name] for name in base.predicates} == base.predicates


def test_faults_and_malformed_replies_are_retried(server, infer):
    def flaky(prompt):
        return [503, "I would rather not say.", b"<html>", 429, f"The answer is **{knowledgeable(prompt)}**."][
            (len(server.requests) - 1) % 5
        ]

    server.judge = flaky
    check_links(infer(*NAMES)[0])


def test_a_model_that_always_says_a_gives_no_links(server, infer):
    server.judge = lambda _: "A"
    hierarchy, counts = infer("Open", "Closed", "Touching", "OnTop")
    assert [list(hierarchy.predicates[name].links()) for name in ("Touching", "OnTop")] == [[], []]
    assert counts["contradictory"] > 0


def test_a_circle_of_judgements_is_broken(server, infer):
    server.judge = lambda prompt: knowledgeable(prompt, {("b", "a"), ("c", "b"), ("a", "c")})
    hierarchy, counts = infer("A", "B", "C")
    assert (hierarchy.ancestors("C"), counts["contradictory"]) == (["B", "A"], 1)


@pytest.mark.parametrize(
    ("reply", "cause"), [(401, "OPENAI_API_KEY"), (500, "answers 500"), ("Hmm.", "no usable reply")]
)
def test_a_useless_endpoint_is_an_error_and_writes_nothing(server, infer, tmp_path, reply, cause):
    server.judge = lambda _: reply
    assert cause in infer(*NAMES)[1]
    assert not (tmp_path / "h.yaml").exists()


def test_predicates_come_from_a_dataset_and_extend_the_shipped_file(infer, tmp_path):
    dataset = toys.write_boxes(tmp_path / "data", 1, 0, facts=lambda _: {"Wet(cup)": True, "(on-top a b)": True})
    hierarchy, counts = infer("--data", dataset, "--extend")
    assert counts["added"] == ["Wet"]
    assert hierarchy.ancestors("Stacked") == ["OnTop", "Touching"]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"),
        (" (b).", "B"),
        ("C) because A is not", "C"),
        ("Answer: B", "B"),
        ("A cup is wet", None),
        ("D", None),
        ("The answer is A or B", None),
        ("", None),
    ],
)
def test_reading_a_letter(reply, letter):
    assert read_letter(reply, "ABC") == letter


def test_a_local_model_answers_in_form(tmp_path, capsys):
    options = ["--llm", "HuggingFaceTB/SmolLM2-135M-Instruct", "--out", str(tmp_path / "h.yaml"), "--json"]
    assert main(["hierarchy", "Open", "Closed", *options]) == 0
    counts = json.loads(capsys.readouterr().out)
    assert (counts["questions"], counts["malformed"]) == (4, 0)
    assert list(Hierarchy.read(tmp_path / "h.yaml").predicates) == ["Open", "Closed"]
