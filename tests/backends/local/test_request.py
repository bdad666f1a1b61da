import pytest

from whichtool.backends.local.request import BadRequestError, read_request

HELLO = {"role": "user", "content": "Hello"}


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("top_p", 0.5),
        ("stop", ["."]),
        ("tool_choice", "required"),
        ("parallel_tool_calls", False),
        ("response_format", {"type": "json_object"}),
        ("max_tokens", 0),
        ("max_tokens", "many"),
        ("temperature", -1),
        ("temperature", float("nan")),
        ("seed", 1.5),
    ],
)
def test_a_parameter_that_it_cannot_honour_is_refused(key, value):
    with pytest.raises(BadRequestError, match=key):
        read_request([HELLO], {key: value})


def test_parameters_that_change_nothing_are_accepted():
    params = {"tool_choice": "auto", "stream": False, "stop": None, "max_completion_tokens": 9}
    request = read_request([HELLO], params)
    assert (request.max_tokens, request.temperature) == (9, 0)
