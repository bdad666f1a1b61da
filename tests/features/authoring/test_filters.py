import pytest

from whichtool.features.authoring.answers import Unusable, extract_answer
from whichtool.features.authoring.blame.ablations import parts_of
from whichtool.features.authoring.generate import checks
from whichtool.features.authoring.improve.prompts import check_rewrite
from whichtool.features.authoring.improve.split import split_cases
from whichtool.schemas.sampling import SampledValue
from whichtool.types.suite import Case, ExpectedCall
from whichtool.types.tool import Tool
from whichtool.types.trial import Reply

TRAINS = Tool(name="find_trains", description="List trains between two stations.")


@pytest.mark.parametrize(
    "text",
    [
        "Any trains to York?",
        '"Any trains to York?"',
        "**“Any trains to York?”**",
        "```text\nAny trains to York?\n```",
        "Sure! Here is the message:\n\nAny trains to York?\n\nI hope this helps.",
        'Here\'s a short message: "Any trains to York?"',
        "**Message:** Any trains\nto York?",
        "Tool: find_trains(origin)\nDescription: Any trains to York?",
        "Tool: find_trains(origin, day) Any trains to York?",
        "Tool: find_trains\nAny trains to York?",
        'Parameter: origin {"type": "string", "question": "Any trains to York?"}\n\nThis helps.',
        'New description for find_trains: "Any trains to York?"',
        "Trains.\nNew description: Any trains to York?",
        "find_trains: Any trains to York?",
        "<think>Hm.</think>\nAny trains to York?",
        "1. Any trains to York?\n2. Trains to Hull?",
        '{"note": "x", "question": "Any trains to York?"}',
        'Certainly.\n```json\n{"questions": ["Any trains to York?"]}\n```',
        'Here is the JSON:\n[{"question": "Any trains to York?"}]',
    ],
)
def test_an_answer_is_unwrapped(text):
    assert extract_answer(Reply(text), ["question", "find_trains"]) == "Any trains to York?"


@pytest.mark.parametrize("text", ['"Draft" or "final"', "Here is my order number: 12", "Note: hi"])
def test_text_that_only_looks_wrapped_is_left_alone(text):
    assert extract_answer(Reply(text), []) == text


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(" \n"), "empty"),
        (Reply("<think>Hm"), "empty"),
        (Reply('""'), "empty"),
        (Reply('{"question": "Any tr'), "malformed"),
        (Reply('{"question": 7}'), "malformed"),
        (Reply('Parameter: id {"type": "string", "format": "C-X"}'), "malformed"),
        (Reply("[" * 5000), "malformed"),
        (Reply("..."), "malformed"),
        (Reply("Any \x1b[2J trains"), "malformed"),
        (Reply("I'm sorry, but I can't help with that."), "malformed"),
        (Reply("I'm sorry for any confusion, but as an AI, I have no timetable."), "malformed"),
        (Reply("Any trains to", ending="truncated"), "malformed"),
    ],
)
def test_a_broken_answer_is_refused(reply, reason):
    with pytest.raises(Unusable, match=reason):
        extract_answer(reply, ["question"])


@pytest.mark.parametrize(
    ("name", "question", "leaks"),
    [
        ("find_trains", "Use find_trains for York", True),
        ("find_trains", "Call findTrains", True),
        ("find_trains", "Please Find trains to York", True),
        ("find_trains", "Find me some trains", False),
        ("refund", "Use the refund tool", True),
        ("refund", "I want a refund", False),
    ],
)
def test_leaks_of_the_name(name, question, leaks):
    assert bool(checks.leaked_name(question, Tool(name=name))) is leaks


@pytest.mark.parametrize(
    ("value", "kind", "stated", "not_stated"),
    [
        (4, "number", "a table for four", "a table for 14, or 4.5"),
        (4, "number", "make it 4.", "on 2027-03-4"),
        (1200, "number", "$1,200.00 please", "$12,000"),
        ("York", "name", "leaving YORK.", "leaving Yorkshire"),
        ("York", "name", "from York to Hull", "from Hull to York"),
        ("York", "name", "从York出发", "从北京出发"),
        ("srv-12", "code", "is srv-12 up?", "is SRV-12 or srv-123 up?"),
        ("/srv/site", "name", "in /srv/site.", "in /srv/site/docs"),
        ("2027-03-05", "date", "on the 5th of March", "on March 15"),
        ("2027-03-05", "date", "Mar. 5, 2027", "March 5, 2026"),
        ("2027-03-05T14:00:00Z", "date-time", "March 5 at 2 pm", "March 5 at 2 am"),
        ("09:30", "time", "at 9:30", "at 9:30 pm"),
        ("first_class", "choice", "go first class", "first class or standard"),
        (True, "flag", "with the origin", "yes"),
    ],
)
def test_a_question_must_state_its_values(value, kind, stated, not_stated):
    values = [SampledValue(("origin",), value, kind, others=("standard",))]
    assert checks.unstated_values(stated, values) == []
    assert checks.unstated_values(not_stated, values) == values


@pytest.mark.parametrize(
    ("question", "supplies"),
    [
        ("Can I get a train from York? I'm late.", False),
        ("A train from York on Friday", True),
        ("A train from York tomorrow", True),
        ("A train from York on 2027-03-02", True),
    ],
)
def test_a_missing_value_must_stay_missing(question, supplies):
    given, withheld = (
        SampledValue(("origin",), "York", "name"),
        SampledValue(("day",), "2027-03-05", "date"),
    )
    assert checks.supplies_withheld(question, [given], withheld) is supplies


def test_an_invented_name_is_a_supplied_value():
    withheld = SampledValue(("destination",), "Porto", "name")
    assert checks.supplies_withheld("A train to Hull", [], withheld)
    assert not checks.supplies_withheld("A train for 2, if I may", [], withheld)


@pytest.mark.parametrize(
    ("question", "asks"),
    [
        ("Thanks for the list of trains!", False),
        ("Tell me a joke, please", False),
        ("Thanks! Can you check trains to Hull?", True),
        ("List the trains to Hull.", True),
    ],
)
def test_a_no_call_message_must_not_be_a_request(question, asks):
    assert checks.asks_for_a_tool(question, [TRAINS]) is asks


@pytest.mark.parametrize(
    ("text", "reports"),
    [
        ("There are no outages in us-west.", True),
        ("The site is down. Reboot srv-1.", False),
        ("The server srv-1 needs a reboot.", False),
    ],
)
def test_an_answer_is_not_a_question(text, reports):
    assert checks.reads_as_answer(text) is reports


def make_case(number, question, tool="a"):
    return Case(id=str(number), question=question, expect=((ExpectedCall(tool=tool),),))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Use when a parcel never arrived at home.", "copies"),
        ("For: where is it?", "copies"),
        ("Tracks  PARCELS.", "nothing new"),
        ("Long text. " * 60, "too long"),
    ],
)
def test_a_rewrite_is_refused(text, reason):
    cases = [make_case(0, "My parcel never arrived at all!"), make_case(1, "Where is it")]
    known = {"old": "Tracks parcels.", "start": "Tracks parcels.", "tried": [], "cases": cases}
    assert check_rewrite("Finds a parcel that is late.", **known)
    with pytest.raises(Unusable, match=reason):
        check_rewrite(text, **known)


def test_the_split_is_seeded_and_even_for_every_tool():
    cases = [make_case(n, f"question {n}", "abc"[n % 3]) for n in range(30)]
    alone = {case.id: case.id for case in cases}
    working, held_out = split_cases(cases, alone, 0.5, 0)
    assert sorted(case.id for case in working + held_out) == sorted(case.id for case in cases)
    assert [sum(case.expected_tools() == {tool} for case in held_out) for tool in "abc"] == [
        5,
        5,
        5,
    ]
    assert {case.id for case in split_cases(cases[::-1], alone, 0.5, 0)[1]} == {
        case.id for case in held_out
    }
    assert split_cases(cases, alone, 0.5, 1)[1] != held_out


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_group_is_never_on_both_sides(share):
    cases = [make_case(n, f"{'Question' if n % 2 else 'question,'} {n // 2}") for n in range(20)]
    groups = {case.id: str(int(case.id) // 2) for case in cases}
    for seed in range(10):
        sides = [
            {int(case.id) // 2 for case in side} for side in split_cases(cases, groups, share, seed)
        ]
        assert all(sides)
        assert not sides[0] & sides[1]


def test_each_part_is_removed_alone():
    stop = {"properties": {"enum": {"description": "Kind.", "enum": ["bus", "rail"]}}}
    schema = {"type": "object", "properties": {"description": {"type": "array", "items": stop}}}
    tool = Tool(name="t", description="Plans, e.g. by bus. Again. Again.\n\nEnd", parameters=schema)
    parts = parts_of(tool)
    assert [(part.text, part.without.description) for part in parts[:4]] == [
        ("Plans, e.g. by bus.", "Again. Again.\n\nEnd"),
        ("Again.", "Plans, e.g. by bus. Again.\n\nEnd"),
        ("Again.", "Plans, e.g. by bus. Again. End"),
        ("End", "Plans, e.g. by bus. Again. Again."),
    ]
    left = [p.without.parameters["properties"]["description"]["items"] for p in parts[4:]]
    assert [(p.kind, p.parameter) for p in parts[4:]] == [
        ("parameter", "description[].enum"),
        ("enum", "description[].enum"),
    ]
    assert [items["properties"]["enum"] for items in left] == [
        {"enum": ["bus", "rail"]},
        {"description": "Kind.", "type": "string"},
    ]
