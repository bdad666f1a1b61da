import pytest

from judging import reply, score, tool
from whichtool.loading.suites import load_suite
from whichtool.scoring.matchers import MATCHERS, Matcher, describe_expectation
from whichtool.util.errors import InputError

ABSENT = ...  # Not object(): its text holds an address, and parallel workers need the same ids.


def args_ok(expected, got, schema=None, **settings):
    sent = {} if got is ABSENT else {"x": got}
    tools = [tool("f", x=schema or {})]
    return score(tools, [("f", {"x": expected})], reply(("f", sent)), **settings).args_ok


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (2, [2, 2.0], ["2", 20, [2], None, ABSENT]),
        (1, [1], [True]),
        (True, [True], [1, "true"]),
        (None, [None], [ABSENT, 0, "", False]),
        ("1.5", ["1.5"], ["15", 1.5, " 1.5"]),
        (2**53 + 1, [2**53 + 1], [2**53, float(2**53)]),
        ([2.0, 5.0], [[2, 5]], [[5, 2], [2], [2, 5, 5], 2]),
        ([1, [0]], [[1, [0]]], [[True, [0]], [1, [False]]]),
        ({"a": 1, "b": 2}, [{"b": 2, "a": 1}], [{"a": 1}, {"a": 1, "b": 2, "c": 3}]),
        ({"$$ref": 1}, [{"$ref": 1}], [{"$$ref": 1}]),
        ({"$one_of": [1, {"$text": "a"}]}, [1, "A"], [True, "b", ABSENT]),
        ({"$one_of": [1, {"$absent": True}]}, [1, ABSENT], [2]),
        ({"$text": "São Paulo"}, [" sa\u0303o \n PAULO"], ["Sao Paulo", "São-Paulo", 1]),
        ({"$contains": "ork"}, ["York", ["ork", 1]], ["YORK", ["York"], 3]),
        ({"$contains": [1, 1]}, [[1, 2, 1]], [[1, 2]]),
        ({"$regex": "a|bc+"}, ["a", "bcc"], ["ab", "xa", "a\n", 1]),
        ({"$approx": 0.3, "$tolerance": 0.1}, [0.4, 0.2], [0.41, "0.3", 10**400]),
        ({"$approx": 1, "$tolerance": 0}, [1.0], [True]),
        ({"$range": [1, 3]}, [1, 2.5, 3], [0.99, 4, "2", True, None]),
        ({"$range": [1, None]}, [99], [0, "9"]),
        ({"$range": ["2027-03-01", "2027-03-07"]}, ["2027-03-07"], ["2027-03-08", 3]),
        ({"$unordered": [{"$range": [1, 2]}, 1]}, [[1, 2], [2, 1]], [[2, 2], [1], [1, 2, 2]]),
        ({"$any": True}, [None, 0, ""], [ABSENT]),
        ({"$absent": True}, [ABSENT], [None, ""]),
        ({"$optional": 5}, [ABSENT, 5], [6, None]),
        ([{"a": {"$optional": {"$text": "b"}}}], [[{}], [{"a": "B"}]], [[{"a": "c"}]]),
    ],
    ids=str,
)
def test_a_matcher_takes_the_right_values_and_no_others(expected, right, wrong):
    assert [args_ok(expected, got) for got in right] == [True] * len(right)
    assert [args_ok(expected, got) for got in wrong] == [False] * len(wrong)


@pytest.mark.parametrize(
    ("expected", "ok"),
    [
        (20, True),
        (5, False),
        ({"$range": [10, 30]}, True),
        ({"$one_of": [20, 30]}, True),
        ({"$any": True}, False),
        ({"$absent": True}, True),
        ({"$optional": 5}, True),
    ],
)
def test_an_omitted_argument_is_its_default_except_to_three_matchers(expected, ok):
    assert args_ok(expected, ABSENT, {"type": "integer", "default": 20}) is ok


def test_a_spelled_out_default_is_not_absent():
    assert args_ok({"$absent": True}, 20, {"default": 20}) is False


def test_defaults_count_at_any_depth_and_through_references():
    item = {"properties": {"sku": {}, "count": {"default": 1}}}
    schema = {"items": {"anyOf": [{"$ref": "#/properties/x/$defs/item"}]}, "$defs": {"item": item}}
    assert args_ok([{"sku": "a", "count": 1}], [{"sku": "a"}], schema)
    assert args_ok([{"sku": "a"}], [{"sku": "a", "count": 1}], schema)
    assert not args_ok([{"sku": "a"}], [{"sku": "a", "count": 2}], schema)


@pytest.mark.parametrize(
    ("strings", "got", "ok"),
    [
        ("exact", "new york, ny", False),
        ("text", "new  york, ny", True),
        ("text", "New York NY", False),
        ("bfcl", "newyork-NY", True),
        ("bfcl", "York", False),
    ],
)
def test_the_suite_says_how_plain_strings_compare(strings, got, ok):
    assert args_ok({"a": ["New York, NY"]}, {"a": [got]}, strings=strings) is ok


@pytest.mark.parametrize(
    ("expected", "words"),
    [
        ({"$$ref": [1, "2"]}, '{"$ref": [1, "2"]}'),
        ({"$range": [1, 5]}, "a value from 1 to 5"),
        ({"$range": [None, 5]}, "at most 5"),
        ({"$contains": ["a", {"$range": [0, None]}]}, 'something that contains "a" and at least 0'),
        ([{"n": {"$optional": {"$any": True}}}], '[{"n": any value or nothing}]'),
        (
            {"$unordered": [{"$text": "a"}, {"$approx": 2, "$tolerance": 0.5}]},
            '["a" in any case or spacing, 2 ± 0.5] in any order',
        ),
        ({"$one_of": [{"$regex": "a+"}, {"$absent": True}]}, 'a match for "a+" or nothing'),
    ],
    ids=str,
)
def test_an_expectation_is_described_in_words_at_any_depth(expected, words):
    assert describe_expectation(expected) == words


def test_one_entry_adds_a_matcher(monkeypatch, write):
    entry = Matcher(
        test=lambda _, got, start: got.startswith(start),
        words=lambda start, show: f"text that starts with {show(start)}",
        fault=lambda start: not start and "is empty",
        types=lambda _: {"string"},
        operand="text",
    )
    monkeypatch.setitem(MATCHERS, "$starts", entry)
    tools = "tools: [{name: f, parameters: {type: object, properties: {x: {type: string}}}}]\n"
    case = "cases: [{question: q, expect: {tool: f, args: {x: {$starts: %s}}}}]"
    expected = load_suite(write("a.yaml", tools + case % "007")).cases[0].expect[0][0].args["x"]
    assert [args_ok(expected, got) for got in ("0071", "71", 7)] == [True, False, False]
    assert describe_expectation(expected) == 'text that starts with "007"'
    with pytest.raises(InputError, match=r"\$starts is empty"):
        load_suite(write("b.yaml", tools + case % "''"))


DAY = "2027-04-02T"


@pytest.mark.parametrize(
    ("ends", "right", "wrong"),
    [
        (
            [f"{DAY}06:00:00Z", f"{DAY}11:00:00Z"],
            [f"{DAY}01:00:00-08:00", "2027-04-01T23:00-08", f"{DAY}11:00:00.000z", f"{DAY}09:00"],
            [f"{DAY}09:00:00-08:00", f"{DAY}11:00:00.5Z", f"{DAY}09 or so", "09:00:00Z", ""],
        ),
        ([f"{DAY}06:00", f"{DAY}11:00"], [f"{DAY}11:00:00-08:00"], [f"{DAY}12:00:00+05:00"]),
        (["2027-04-01", "2027-04-02"], [f"{DAY}23:59:00Z"], ["2027-04-03T00:00", "2027-04-011"]),
        ([None, f"{DAY}06:00Z"], ["0001-01-01T00:00+14:00"], ["1 April", "2027-02-30"]),
        (["09:00", "17:00"], ["17:00:00"], ["10:00 PM", f"{DAY}10:00"]),
        (["09:00:00Z", "11:00:00Z"], ["12:00:00+02:00"], ["10:00:00+02:00"]),
        (["a", "c"], ["b", "a1"], ["d"]),
    ],
    ids=str,
)
def test_a_range_of_times_compares_what_they_mean(ends, right, wrong):
    assert [got for got in right + wrong if args_ok({"$range": ends}, got)] == right


def test_the_ends_of_a_range_are_ordered_by_what_they_mean():
    early, late = f"{DAY}09:00:00+05:00", f"{DAY}06:00:00Z"
    assert not MATCHERS["$range"].fault([early, late])
    assert MATCHERS["$range"].fault([late, early])


@pytest.mark.parametrize(
    ("got", "ok"),
    [
        ("09:00:00+00:00", True),
        ("09:00:00.000Z", True),
        ("10:00:00+01:00", True),
        ("09:00:00+01:00", False),
        ("09:00:00", False),
    ],
)
def test_times_are_equal_at_the_same_instant_if_the_schema_says_they_are_times(got, ok):
    stamp = {"anyOf": [{"format": "date-time"}, {"type": "null"}]}
    assert args_ok(f"{DAY}09:00:00Z", DAY + got, stamp) is ok
    assert args_ok({"$contains": f"{DAY}09:00:00Z"}, [DAY + got], {"items": stamp}) is ok
    assert args_ok("09:00:00Z", got, {"format": "time"}) is ok
    assert not args_ok(f"{DAY}09:00:00Z", DAY + got, {"type": "string"})


def reason(expected, got, schema=None):
    want = [("f", {"x": expected})] if expected else ["f"]
    return score([tool("f", x=schema or {})], want, reply(("f", {"x": got}))).reason


@pytest.mark.parametrize(
    ("expected", "got", "shown"),
    [
        ("M\xe1laga", "Ma\u0301laga", r'"M\u00e1laga" against "Ma\u0301laga"'),
        ("New York", "New\xa0York", r"New\u00a0York"),
        ("ab", "a\u200bb", r"a\u200bb"),
        ("CA", "\u0421\u0410", r"\u0421\u0410"),
        ({"$text": "it's"}, "It\u2019s", r"It\u2019s"),
        ({"$contains": "A-1"}, "order A\u20111", r"A\u20111"),
        ({"$unordered": ["a", "\ud55c"]}, ["\u1112\u1161\u11ab", "a"], r"\u1112"),
        ("a" * 400 + "b", "a" * 400 + "c", 'aab" against "…aa'),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_reason_shows_a_difference_that_cannot_be_seen(expected, got, shown):
    assert shown in reason(expected, got)


def test_a_look_alike_of_an_enum_value_is_spelled_out_once():
    for expected in (None, "\xe9"):
        assert reason(expected, "e\u0301", {"enum": ["\xe9"]}).count(r"e\u0301") == 1


@pytest.mark.parametrize("got", ["Malaga", "málaga", "Málaga, Spain", "東京"])
def test_a_difference_that_can_be_seen_is_not_spelled_out(got):
    assert reason("Málaga", got) == f'x: expected "Málaga", got "{got}"'


@pytest.mark.parametrize(
    ("pattern", "refused"),
    [
        ("((a{1000}){1000}){1000}", True),
        (r"(?:[)]{999,}\)){999}", True),
        ("(?x)(a{1 000}) {1000}", True),
        ("a{" + "9" * 5000 + "}", True),
        (r"[0-9a-f]{64}:[0-9a-f]{64}:[0-9a-f]{64}", False),
        (r"(.{0,5000}\n){1,5000}", False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_pattern_too_large_to_compile_is_refused(pattern, refused):
    assert ("repeats written out" in str(MATCHERS["$regex"].fault(pattern))) is refused
