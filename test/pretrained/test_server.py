"""The client of OpenAI-compatible servers: who gets the key, and how replies are read."""

import pytest
from stand_in_server import StandIn, completion

from phier.core.errors import ConfigError, LanguageModelError
from phier.pretrained.server import Origin, Reply, Server, key_for


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with StandIn(lambda _: "Yes") as server:
        yield server


def ask(url, jpeg=None):
    server = Server("m", url)
    return server.start(server.reply("Well?", jpeg)).result()


@pytest.mark.parametrize(
    ("named", "url", "gets"),
    [
        ("", "https://api.openai.com/v1", True),
        ("", "https://api.openai.com.example/v1", False),
        ("", "http://api.openai.com/v1", False),
        ("", "http://localhost:8000/v1", False),
        ("https://gpu.example/v1", "https://GPU.example:443/v1/", True),
        ("https://gpu.example/v1", "https://gpu.example:8443/v1", False),
        ("https://gpu.example/v1", "https://api.openai.com/v1", False),
        ("http://gpu.example/v1", "http://gpu.example/v1", False),
        ("http://localhost.example/v1", "http://localhost.example/v1", False),
        ("http://192.0.2.1/v1", "http://192.0.2.1/v1", False),
        ("http://localhost:8000/v1", "http://localhost:8000/v1", True),
        ("http://[::1]:8000/v1", "http://[::1]:8000/v1", True),
    ],
)
def test_a_key_is_for_one_server_and_never_leaves_the_computer_in_the_clear(monkeypatch, named, url, gets):
    """Nothing is contacted."""
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    monkeypatch.setenv("OPENAI_BASE_URL", named)
    assert key_for(Origin.of(url)) == "secret" * gets


def test_another_server_gets_nothing_from_the_environment(stand_in, monkeypatch):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer secret\nX-Key: secret")
    assert ask(stand_in.url) == Reply("Yes")
    assert "secret" not in str(stand_in.requests)
    assert "authorization" not in stand_in.requests[0].headers
    stand_in.answer = lambda _: (401, {}, b"")
    with pytest.raises(LanguageModelError, match="sent only to the server that OPENAI_BASE_URL names"):
        ask(stand_in.url)


def test_its_own_server_gets_the_key_and_neither_a_redirect_a_proxy_nor_a_message_does(stand_in, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", stand_in.url)
    with StandIn(lambda _: "Yes") as other:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
        stand_in.answer = lambda _: (307, {"Location": f"{other.url}/chat/completions"}, b"")
        with pytest.raises(LanguageModelError, match="redirects"):
            ask(stand_in.url)
        assert (stand_in.requests[0].headers["authorization"], other.requests) == ("Bearer secret", [])
    stand_in.answer = lambda request: (500, {}, request.headers["authorization"].encode())
    with pytest.raises(LanguageModelError, match=r"500: 'Bearer \.\.\.'"):
        ask(stand_in.url)


@pytest.mark.parametrize(
    "url", ["", "localhost:8000", "ftp://a.example:21", "http://", "http://a.example:x", "http://me:secret@a.example"]
)
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(ConfigError, match="is not like http://localhost") as refusal:
        Server("m", url)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("body", "text", "chance"),
    [
        (completion("Yes.", {"Yes": 0.6, " yes": 0.2, "No": 0.1}, {".": 0.5}, {"<|im_end|>": 0.4}), "Yes.", 0.8),
        (completion(" **No**", {" **": 0.3}, {"No": 0.7}, {"**": 0.9}), "**No**", 0.7),
        (completion("No", {"No": 0.2}, {"</think>": 0.5}, {"No": 0.9}), "No", 0.9),
        (completion("<think>Yes</think>\nNo"), "No", None),
        (completion("<think>Yes, or"), "", None),
        (completion(None), "", None),
        (b'{"choices": []}', "", None),
        (b"<html>", "", None),
    ],
    ids=range(8),
)
def test_a_reply_is_read_without_its_thinking_and_with_its_first_words_chance(stand_in, body, text, chance):
    stand_in.answer = lambda _: body
    assert ask(stand_in.url, b"jpeg") == (text, pytest.approx(chance))


def test_a_server_that_refuses_probabilities_is_asked_without_them_from_then_on(stand_in):
    stand_in.answer = lambda one: (400, {}, b"logprobs are not supported") if "logprobs" in one.body else "Yes"
    server = Server("m", stand_in.url)
    assert [server.start(server.reply("Well?", b"jpeg")).result().text for _ in range(2)] == ["Yes", "Yes"]
    assert [one.body.get("temperature") for one in stand_in.requests] == [0, None, None]
