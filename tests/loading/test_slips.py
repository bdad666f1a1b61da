"""Slips that are valid YAML, and would otherwise change a measurement without a word."""

from pathlib import Path

import pytest

from trains import TOOLS
from whichtool.loading.experiments import load_experiment
from whichtool.types.settings import Options
from whichtool.util.errors import InputError

pytestmark = pytest.mark.usefixtures("train_files")

SHIP = """\
tools:
  - name: ship
    parameters:
      type: object
      $defs: {place: {type: object, properties: {city: {type: string, description: A city.}}}}
      properties:
        note: {type: string}
        boxes: {type: integer}
        to: {$ref: "#/$defs/place"}
        speed: {anyOf: [{enum: [fast, slow]}, {type: "null"}]}
  - name: track
"""


@pytest.fixture
def load(write):
    def call(case="expect: ship", top="", tools=SHIP, **options):
        write("ship.yaml", tools)
        text = f"tools: ship.yaml\ncases:\n  - question: Hi\n    {case}\n{top}\n"
        return load_experiment(write("s.yaml", text), Options(**options))

    return call


def args(text):
    return {"case": f"expect: {{tool: ship, args: {text}}}"}


def rewrite(text):
    return {"top": f"rewrites: {{r: {{ship: {{parameters: {text}}}}}}}"}


@pytest.mark.parametrize(
    ("slip", "warning"),
    [
        (args("{to: {cty: York}}"), 's.yaml:4: the schema has no key "cty" here. Did you mean'),
        (args("{note: Zu\u0308rich}"), "s.yaml:4: 'Zu\\u0308rich' looks like plain text"),
        (args("{note: 'New\xa0York'}"), "s.yaml:4: 'New\\xa0York' looks like plain text"),
        (args("{note: }"), "s.yaml:4: this value is missing"),
        (args("{note: “fragile”}"), "s.yaml:4: the curly quotes"),
        (args("{note: {$optional: true}}"), "s.yaml:4: $optional takes the value to match"),
        (args("{boxes: {$range: ['1', '5']}}"), "s.yaml:4: $range can never match"),
        ({"top": "allow: {track: {at: York, UK}}"}, 's.yaml:5: "UK" is read as a key'),
        (rewrite("{speed: {enum: null}}"), "s.yaml:5: `enum` is inside"),
        (rewrite("{to: {properties: {city: {description: X}}}}"), "s.yaml:5: `properties` is in"),
        (
            {"tools": SHIP.replace("  speed:", "speed: {type: string}\n      x-y:")},
            'ship.yaml:10: "speed" is not',
        ),
    ],
)
def test_a_slip_gets_one_warning(load, slip, warning):
    (found,) = load(**slip).suites[0].warnings
    assert str(found).startswith(warning)


def test_what_is_written_on_purpose_gets_none(load):
    fine = args("{note: '', to: {city: '“A”'}, boxes: {$range: [1, null]}, speed: }")
    assert load(**fine, top="allow: {track: }").suites[0].warnings == ()


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (args("{note:fragile}"), "Put a space after the colon"),
        ({"tools": f"```yaml\n{SHIP}```"}, "Remove the Markdown fence"),
        ({"tools": SHIP.replace("name: ship", "name:\xa0ship")}, "Line 2 has a no-break"),
        ({"case": "expect: none"}, "Write `[]` for no call"),
        ({"top": "suite: shipping"}, 's.yaml:5: unknown key "suite"'),
        ({"exclude": ["ship"]}, "`only` or `exclude` leaves it out"),
        ({"tools": "tools: [{name: ship, parameters: {note: string}}]"}, "under `properties:`"),
        ({"tools": SHIP.replace("{type: integer}", "integer")}, "write {type: integer}"),
    ],
)
def test_a_slip_gets_one_error(load, slip, message):
    with pytest.raises(InputError) as error:
        load(**slip)
    (found,) = error.value.problems
    assert message in str(found)


def test_a_tool_that_is_only_allowed_forbidden_or_reworded_may_be_left_out(load):
    top = "forbid: track\nrewrites: {r: {track: {description: X}}}"
    experiment = load(
        "expect: ship\n    allow: {track: ok}", top, exclude=["track"], variants=["r"]
    )
    assert [tool.name for tool in experiment.views[0].tools] == ["ship"]
    assert experiment.suites[0].cases[0].allow == {}


def shown(experiment):
    return experiment.views[0].tools[0].parameters["properties"]


def test_a_rewrite_of_a_string_parameter_keeps_text_as_typed(load):
    experiment = load(**rewrite("{note: {enum: [1, 1.10]}, boxes: {enum: [1]}}"), variants=["r"])
    assert shown(experiment)["note"]["enum"] == ["1", "1.10"]
    assert shown(experiment)["boxes"]["enum"] == [1]


def test_a_rewrite_does_not_bring_back_a_removed_parameter(load):
    top = (
        "rewrites: {cut: {ship: {parameters: {note: null}}},"
        " word: {ship: {parameters: {note: {description: X}}}}}"
    )
    assert list(shown(load(top=top, variants=["cut+word"]))) == ["boxes", "to", "speed"]


def test_a_run_without_its_replies_keeps_its_report(run, cli):
    run("--out", "r")
    page = Path("r/report.html").read_bytes()
    Path("r/trials.jsonl").unlink()
    outcome = cli("report", "r")
    assert (outcome.code, Path("r/report.html").read_bytes()) == (2, page)
    assert "trials.jsonl: is missing" in outcome.err


def test_cases_that_another_version_does_not_fit_are_named_without_a_comparison(run, write):
    write("old.yaml", TOOLS.partition("  - name: refund")[0])
    assert "include 1 case that its tools cannot express: refund\n" in run("-v", "old.yaml").out
