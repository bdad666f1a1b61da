"""A case is fixed or broken only if its unanswered trials could not say otherwise."""

import pytest

from whichtool.comparison.verdicts import comparisons_of


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ("pfp", "efp", None),
        ("fpf", "epf", None),
        ("ppp", "efp", "broken"),
        ("epp", "ffp", "broken"),
        ("eff", "pff", None),
        ("eff", "ppf", "fixed"),
        ("ppf", "pff", "broken"),
    ],
)
def test_an_error_alone_neither_fixes_nor_breaks_a_case(make, before, after, change):
    experiment = make.experiment([make.case("c", "find")], ["original", "vague"], repeats=3)
    replies = {"p": make.reply("find"), "f": make.reply("book"), "e": "HTTP 400"}
    letters = {"original": before, "vague": after}
    run = make.run(experiment, lambda key: replies[letters[key.variant][key.repeat]])
    [found] = comparisons_of(run)
    assert (bool(found.fixed), bool(found.broken)) == (change == "fixed", change == "broken")
    assert [case.fixed for case in found.changed_cases] == [change == "fixed"] * bool(change)
