"""HTTP errors that are the model's doing, and those that ask for a long pause."""

import pytest

from scripted import http


@pytest.mark.parametrize("route", ["direct", "chat", "anthropic"])
@pytest.mark.parametrize(
    ("status", "message", "ending"),
    [
        (400, "Output blocked by content filtering policy", "refused"),
        (400, "Your prompt was flagged as potentially violating our usage policy.", "refused"),
        (500, "The model produced invalid content. Consider modifying your prompt.", "malformed"),
    ],
)
def test_it_is_scored_and_not_retried(route, status, message, ending, server, model, ask):
    server.script = lambda request: http(status, {"error": {"message": message}})
    assert (ask(model(route)).ending, len(server.requests)) == (ending, 1)


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (503, "Try later.", "throttled"),
        (529, "Try later.", "throttled"),
        (500, "Overloaded", "throttled"),
        (500, "Try later.", "transient"),
    ],
)
def test_an_overload_is_waited_out_like_a_rate_limit(status, message, kind, server, model, ask):
    server.script = lambda request: http(status, {"error": {"message": message}})
    assert ask(model(), retries=0).kind == kind
