"""Retries, limits, the breaker and the budget."""

import random
import socket
import threading
import time

import pytest

from scripted import HANG, RESET, http, prose
from whichtool.backends.failures import ErrorClassifier
from whichtool.engine import retries
from whichtool.types.settings import Model
from whichtool.types.trial import Reply
from whichtool.wire.errors import ProviderError

FORMATS = ["direct", "chat", "responses", "anthropic", "gemini"]


def questions(count):
    return [f"Question {n}" for n in range(count)]


def answered(outcomes):
    return sum(isinstance(outcome, Reply) for outcome in outcomes)


def error(status, message, **fields):
    return http(status, {"error": {"message": message, **fields}})


class Crowd:
    """A script that notes how many requests are in flight, and refuses those over `room`."""

    def __init__(self, room=1000, seconds=0.03):
        self.room, self.seconds = room, seconds
        self.inside, self.seen, self.lock = 0, [], threading.Lock()

    def __call__(self, request):
        with self.lock:
            if self.inside >= self.room:
                return http(429)
            self.inside += 1
            self.seen.append(self.inside)
        time.sleep(self.seconds)
        with self.lock:
            self.inside -= 1
        return prose("Hi", prompt_tokens=1000, completion_tokens=0)


@pytest.mark.parametrize("route", FORMATS)
def test_transient_errors_are_retried_once_each(route, server, model, ask):
    faults = [http(500), http(429), RESET, http(502, "<html>"), http(200, "<html>"), prose("Hi")]
    server.script = lambda request: faults.pop(0)
    assert ask(model(route), retries=5).text == "Hi"
    assert len(server.requests) == 6


@pytest.mark.parametrize("route", FORMATS)
def test_the_true_status_decides_and_errors_are_not_cached(route, server, model, ask):
    server.script = lambda request: error(400, "rate limit is no parameter")
    assert str(ask(model(route))) == "HTTP 400: rate limit is no parameter"
    assert (len(server.requests), ask.dispatcher.stopped) == (1, {})
    server.script = lambda request: prose("Hi")
    assert ask(model(route)).text == "Hi"


@pytest.mark.parametrize("route", ["direct", "chat"])
def test_a_hang_times_out(route, server, model, ask):
    server.script = lambda request: HANG
    assert "no reply within 0.1 s" in str(ask(model(route), timeout=0.1, retries=1))


@pytest.mark.parametrize("route", ["direct", "anthropic"])
def test_retry_after_is_waited_for(route, server, model, ask):
    times = []

    def script(request):
        times.append(time.monotonic())
        return prose("Hi") if times[1:] else http(429, headers={"Retry-After": "0.3"})

    server.script = script
    assert ask(model(route)).text == "Hi"
    assert times[1] - times[0] >= 0.3


@pytest.mark.parametrize(
    ("body", "headers", "kind", "wait"),
    [
        ('{"error": {"details": [{"retryDelay": "7s"}]}}', {}, "throttled", 7),
        ("", {"retry-after": "Thu, 01 Jan 2015 00:00:00 GMT"}, "throttled", 0),
        ("Please try again in 1m2.5s.", {}, "throttled", 62.5),
        ("Please try again in 20ms.", {}, "throttled", 0.02),
        ("", {"retry-after-ms": "250"}, "throttled", 0.25),
        ("", {"retry-after": "nan"}, "throttled", None),
        ("You exceeded your current quota", {}, "throttled", None),
        ("", {"retry-after": "86400"}, "model", 86400),
    ],
)
def test_each_way_to_ask_for_a_pause_is_read(body, headers, kind, wait):
    with pytest.raises(ProviderError) as raised:
        ErrorClassifier(Model(model="x")).read(429, body, headers)
    assert (raised.value.kind, raised.value.retry_after) == (kind, wait)


@pytest.mark.parametrize("route", ["direct", "chat", "gemini"])
@pytest.mark.parametrize(
    ("answer", "fix"),
    [
        (error(401, "Bad key"), "--api-key-env"),
        (error(404, "No such thing"), "Check the model's name"),
        (error(429, "Spent", code="insufficient_quota"), "quota or credit"),
        (error(429, "No", details={"error_code": "enforced_spend_limit_reached"}), "credit"),
        (error(400, "You have reached your specified API usage limits."), "credit"),
        (error(429, "Your prepayment credits are depleted."), "credit"),
        (error(429, "Rate limit exceeded: free-models-per-day."), "quota"),
        (error(400, "To use function tools, use /v1/responses or set"), "openai/responses/"),
        (error(400, "x does not support tools"), "tool calling"),
        (error(400, "Unsupported value: 'temperature' is 0"), "{temperature: null}"),
    ],
)
def test_a_hopeless_model_stops_and_others_go_on(route, answer, fix, server, model, ask):
    server.script = lambda request: answer if request.question != "fine" else prose("Hi")
    models = [model(route, name="bad", concurrency=2)] * 30 + [model(name="good")]
    *lost, fine = ask.many(models, [*questions(30), "fine"])
    assert fine.text == "Hi"
    assert all(fix in str(outcome) for outcome in lost)
    assert list(ask.dispatcher.stopped) == ["bad"]
    assert len(server.requests) <= 5


@pytest.mark.parametrize("name", ["direct/x", "openai/x", "anthropic/x"])
def test_a_dead_endpoint_stops_the_model(name, ask):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        ask.many(Model(model=name, api_base=url), questions(20), concurrency=2)
    assert f"cannot connect to {url}" in ask.dispatcher.stopped[name]


def test_an_endpoint_that_never_answers_stops_the_model(server, model, ask):
    server.script = lambda request: HANG
    ask.many(model(), questions(4), timeout=0.1, concurrency=4)
    assert "never answered" in ask.dispatcher.stopped["direct/x"]
    assert len(server.requests) < 4 * 3


def test_one_question_that_hangs_does_not_stop_the_model(server, model, ask):
    server.script = lambda request: HANG
    assert "after 5 attempts" in str(ask(model(), timeout=0.02))
    assert ask.dispatcher.stopped == {}


def test_a_server_that_only_fails_is_given_up_on(server, model, ask):
    server.script = lambda request: http(500)
    ask.many(model(), questions(300), retries=0)
    assert "in a row" in ask.dispatcher.stopped["direct/x"]
    assert len(server.requests) < 60


@pytest.mark.parametrize("again", [0, 8])
def test_a_flaky_server_is_not_given_up_on(again, server, model, ask):
    draw = random.Random(1)
    faults = [http(429), http(500), RESET, http(502, "<html>"), http(200, "<html>")]
    server.script = lambda request: draw.choice(faults) if draw.random() < 0.2 else prose("Hi")
    outcomes = ask.many(model(), questions(400), retries=again, concurrency=32)
    assert ask.dispatcher.stopped == {}
    assert answered(outcomes) >= (400 if again else 280)


def test_options_override_a_models_concurrency(server, model, ask):
    server.script = crowd = Crowd()
    ask.many(model(concurrency=20), questions(20), concurrency=3)
    assert max(crowd.seen) == 3


def test_concurrency_backs_off_and_recovers(server, model, ask):
    crowd = Crowd(room=2)

    def script(request):
        crowd.room = 2 if len(crowd.seen) < 20 else 1000
        return crowd(request)

    server.script = script
    assert answered(ask.many(model(), questions(150), concurrency=16)) == 150
    assert len(server.requests) < 150 + 40
    assert max(crowd.seen) > 4


def test_rpm_spaces_requests(server, model, ask):
    start = time.monotonic()
    ask.many(model(rpm=1200), questions(7))
    assert time.monotonic() - start >= 6 * 0.05


def test_max_requests_is_exact_and_cached_replies_are_free(server, model, ask):
    assert answered(ask.many(model(), questions(20), max_requests=5)) == 5
    assert "--max-requests" in ask.dispatcher.budget.exhausted
    assert answered(ask.many(model(), questions(20), max_requests=15)) == 20
    assert (len(server.requests), ask.dispatcher.budget.exhausted) == (20, None)


def test_max_cost_is_passed_by_one_request_at_most(server, model, ask):
    server.script = Crowd()
    dollar_each = model(input_price=1000, output_price=0)
    outcomes = ask.many(dollar_each, questions(60), max_cost=9.5, concurrency=50)
    assert (answered(outcomes), ask.dispatcher.budget.spent) == (10, pytest.approx(10))
    assert "--max-cost" in ask.dispatcher.budget.exhausted


def test_max_cost_holds_when_no_usage_is_reported(server, model, ask):
    server.script = lambda request: prose("Hi", prompt_tokens=0, completion_tokens=0)
    outcomes = ask.many(model(input_price=1000, output_price=1000), questions(60), max_cost=1)
    assert 0 < answered(outcomes) < 20


@pytest.mark.parametrize(("fault", "count"), [(429, 4), (500, 12)])
def test_a_retry_is_not_shut_out_by_requests_that_wait_for_its_cost(
    fault, count, server, model, ask
):
    server.script = lambda request: prose("Hi") if server.requests[1:] else http(fault)
    priced = model(input_price=1, output_price=1)
    assert answered(ask.many(priced, questions(count), max_cost=1, concurrency=4)) == count


def test_a_stopped_model_is_not_counted_for_requests_that_waited(server, model, ask):
    server.script = lambda request: http(401)
    ask.many(model(input_price=1, output_price=1), questions(8), max_cost=1)
    assert ask.dispatcher.budget.requests == len(server.requests) == 1


def test_max_cost_refuses_an_unknown_price(server, model, ask):
    assert "price is unknown" in str(ask(model(), max_cost=1))
    assert not server.requests


@pytest.mark.parametrize("route", ["direct", "chat"])
def test_a_gateways_hidden_cause_is_shown(route, server, model, ask):
    raw = '{"error": {"message": "Too many tools"}}'
    server.script = lambda request: error(400, "Provider returned error", metadata={"raw": raw})
    assert str(ask(model(route))) == "HTTP 400: Too many tools"


@pytest.mark.parametrize(("count", "seconds"), [(20, 60), (1, 3)])
def test_a_limit_by_the_minute_with_no_retry_after_loses_nothing(
    count, seconds, server, model, ask, monkeypatch
):
    speed, times, lock = 100, [], threading.Lock()
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.5 / speed)

    def script(request):
        with lock:
            if len(times) >= count and times[-count] > time.monotonic() - seconds / speed:
                return http(429)
            times.append(time.monotonic())
        return prose("Hi")

    server.script = script
    assert answered(ask.many(model(), questions(51))) == 51
