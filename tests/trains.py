"""A small suite, and a model that gets it right."""

import pytest

from scripted import calls, prose

TOOLS = """\
tools:
  - name: find_trains
    description: List trains on one day. Not for refunds.
    parameters:
      type: object
      properties:
        origin: {type: string, description: "Station name, such as Leeds."}
        day: {type: string, format: date}
        guests: {type: integer}
        seat: {type: string, enum: [standard, first], default: standard}
      required: [origin]
  - name: refund
    description: Refund a ticket.
    parameters: {type: object, properties: {ticket: {type: string}}, required: [ticket]}
"""

SUITE = """\
tools: tools.yaml
system: Today is 2027-03-01.
cases:
  - id: first
    question: First class from York tomorrow?
    tags: [dates]
    expect:
      - tool: find_trains
        args: {origin: {$text: york}, day: 2027-03-02, seat: first}
  - id: hull
    question: Trains from Hull?
    expect: find_trains
  - id: refund
    question: Refund 02134.
    expect: {tool: refund, args: {ticket: 02134}}
  - id: thanks
    question: Thanks, that's all.
    expect: []
"""

ANSWERS = {
    "First class from York tomorrow?": calls(
        ("find_trains", {"origin": "York", "day": "2027-03-02", "seat": "first"})
    ),
    "Trains from Hull?": calls(("find_trains", {"origin": "Hull"})),
    "Refund 02134.": calls(("refund", {"ticket": "02134"})),
}


def right(request):
    return ANSWERS.get(request.question, prose("You are welcome."))


def numbered(count):
    """A suite whose questions are `q0`, `q1`, ... and all expect no call."""
    cases = [{"id": f"c{n}", "question": f"q{n}", "expect": []} for n in range(count)]
    return {"tools": "tools.yaml", "cases": cases}


@pytest.fixture
def train_files(write):
    write("tools.yaml", TOOLS)
    write("suite.yaml", SUITE)


@pytest.fixture
def run(cli, server, train_files):
    """`whichtool run` against a scripted model that is right until told otherwise."""
    server.script = right

    def call(*arguments, file="suite.yaml"):
        return cli("run", file, "-m", "direct/m", "--api-base", server.url, *arguments)

    return call
