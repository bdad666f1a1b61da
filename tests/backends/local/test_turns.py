from pathlib import Path

from whichtool.backends.local import plugin

SUITE = Path(__file__).with_name("weather.yaml")


def test_two_models_take_turns_and_neither_loads_during_a_request(tiny, cli, monkeypatch):
    from whichtool.backends.local.chat import Answer, ChatModel

    asked, answer = [], plugin._answer

    def watched(name, *rest):
        asked.append((name, plugin._loaded.model.name))
        return answer(name, *rest)

    monkeypatch.setattr(plugin, "_loaded", None)
    monkeypatch.setattr(plugin, "_answer", watched)
    monkeypatch.setattr(ChatModel, "answer", lambda *_: Answer("Hm.", [], "stop", 1, 1, "v"))
    outcome = cli("run", SUITE, "-m", "local/tiny", "-m", "local/tiny-granite", "--out", "run")
    assert outcome.code == 0, outcome.err
    assert asked == [("tiny", "tiny")] * 2 + [("tiny-granite", "tiny-granite")] * 2
