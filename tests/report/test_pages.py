"""What each kind of page opens with, read without a browser."""

import html
import json
import re
import shutil
from pathlib import Path

import pytest

import whichtool
from gallery import TICKET


def text(path, section="findings"):
    page = Path(path).read_text(encoding="utf-8")
    [markup] = re.findall(f'<section id="{section}".*?</section>', page, re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())


def copied(page):
    return Path(shutil.copytree(page.parent, "copy"))


@pytest.mark.parametrize("verdict", ["passed", "incomplete", "failed"])
def test_a_gates_report_opens_with_its_verdict_and_names_its_run(gallery, verdict):
    opening = text(gallery[verdict])
    assert opening.startswith(f"Gate {verdict}:")
    assert f"This run ({Path('nights', gallery[verdict].parent.name)}) was" in opening


def test_a_failed_gate_shows_then_against_now_and_what_changed_also_when_renewed(gallery, cli):
    folder = copied(gallery["failed"])
    (folder / "report.html").unlink()
    assert "Gate failed" in cli("report", folder).out
    opening = text(folder / "report.html")
    assert opening == text(gallery["failed"])
    [cell] = json.loads((folder / "gate.json").read_text())["cells"]
    regressed = [case for case in cell["cases"] if case["status"] == "regressed"]
    assert len(regressed) == 8
    for case in regressed:
        for part in (
            case["question"],
            case["then"],
            case["now"],
            f"0 of {1 + case['reasks']} now",
        ):
            assert part in opening
    assert "changed from spring to summer" in opening
    assert re.search("<ins> ?very ?</ins>", (folder / "report.html").read_text(encoding="utf-8"))


def test_a_verdict_that_the_trials_have_outgrown_says_so(shop):
    shop.baseline()
    shop.night({3: "e"})
    shop.gate("--out", "night")
    assert "out of date" not in text("night/report.html")
    shop.night()
    shop.command("run", "--no-cache", "--resume", "night")
    assert text("night/report.html").startswith("The verdict is out of date.")


def test_a_damaged_verdict_is_named_and_costs_no_report(gallery, cli):
    folder = copied(gallery["failed"])
    (folder / "gate.json").write_text("{")
    assert cli("report", folder).code == 0
    assert "gate.json: is damaged" in text(folder / "report.html")


def test_blame_stores_its_trials_and_its_page_can_be_renewed(gallery, cli):
    folder = copied(gallery["blame"])
    frame = whichtool.open_run(folder).dataframe()
    part = next(p for p in json.loads((folder / "blame.json").read_text())["parts"] if p["lost"])
    assert not frame[
        (frame.variant == part["variant"]) & frame.case_id.isin(part["lost"])
    ].passed.any()
    (folder / "report.html").unlink()
    assert "HELPS" in cli("report", folder).out
    assert (folder / "report.html").read_bytes() == gallery["blame"].read_bytes()
    assert "the trials of `blame`" in cli("history", ".").err


def test_a_harmed_tool_and_the_margin_are_on_the_first_screen(gallery):
    opening = text(gallery["compare"])
    assert f"it harms {TICKET}" in opening
    assert "A loss of 5 points is not ruled out" in opening
    assert (
        text(gallery["compare"], "comparisons")
        .split("What changed in the tools")[1]
        .startswith(f" (removed, added) {TICKET} harmed")
    )


def test_a_diff_of_two_runs_opens_with_what_changed_and_since_when(gallery):
    opening = text(gallery["diff"])
    assert re.match(
        r"What changed since the run plain \(\d{4}-.*In the run later \(\d{4}-", opening
    )
    for part in ("broken and", "changed from spring to summer", "Both runs sent the same requests"):
        assert part in opening
    before, after = text(gallery["diff"], "about").split("Afterlater")
    assert ("provider: spring" in before, "provider: summer" in after) == (True, True)


def test_no_two_pages_have_the_same_title(gallery):
    pages = [path.read_text(encoding="utf-8") for path in gallery.values()]
    assert len({re.search("<title>(.*?)</title>", page)[1] for page in pages}) == len(pages)


def test_the_first_screen_explains_the_variants_and_says_what_to_try(gallery):
    opening = text(gallery["everything"])
    assert "vague: each tool's name as its only description" in opening
    assert "Lists of allowed values (enums) helped direct/small" in opening
    assert "What to try next" in opening
    assert "Give every parameter" not in opening
    assert "unclear whether" not in opening


def test_hidden_tools_have_their_section_and_a_host_is_an_approximation(gallery, cli):
    assert "an approximation of" in text(gallery["hidden"])
    for part in ("Every expected tool was shown", "Returned instead:", "fewer than the"):
        assert part in text(gallery["hidden"], "finding")
    out = cli("report", copied(gallery["hidden"])).out
    assert "an approximation of" in out
    assert "the right tool was found" in out
    assert 'id="finding"' not in gallery["plain"].read_text(encoding="utf-8")
