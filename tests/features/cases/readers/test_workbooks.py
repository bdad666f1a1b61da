from datetime import datetime
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook

import whichtool


@pytest.fixture
def load(cli, train_files):
    def run(book=None):
        if book:
            book.save("a.xlsx")
        return cli("import", "a.xlsx", "--out", "s.yaml", "--tools", "tools.yaml")

    return run


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def cases():
    return [
        (case.question, [call.tool for call in case.expect[0]])
        for case in whichtool.load_suite("s.yaml").cases
    ]


def test_every_visible_sheet_of_cases_is_read(load):
    book = workbook(
        Notes=[["Read me"]],
        One=[["Our tests"], [], [None, "Question", "Expected tool"], [None, 42, "refund"]],
        Two=[["tool", "prompt"], ["none", datetime(2027, 3, 2)]],
        Old=[["question", "tool"], ["Old", "refund"]],
    )
    book["Old"].sheet_state = "hidden"
    done = load(book)
    assert cases() == [("42", ["refund"]), ("2027-03-02", [])]
    assert '"Notes" is not read' in done.err
    assert '"Old" is not read: it is hidden' in done.err


def test_a_merged_tool_cell_holds_for_each_of_its_rows(load):
    book = workbook(One=[["tool", "question"], ["refund", "A"], [None, "B"], [None, "C"]])
    book["One"].merge_cells("A2:A3")
    load(book)
    assert cases() == [("A", ["refund"]), ("B", ["refund"]), ("C", [])]


def test_a_cell_without_a_value_is_not_read_as_no_call(load):
    done = load(workbook(One=[["question", "tool"], ["A", "refund"], ["B", "=B2"], ["C", "#N/A"]]))
    assert "a.xlsx:3: left out: the formula in B3" in done.err
    assert "a.xlsx:4: left out: the cell B4 shows the error #N/A" in done.err
    assert cases() == [("A", ["refund"])]


def test_a_workbook_that_unpacks_past_the_limit_is_refused(load):
    workbook(One=[["question", "tool"], ["A", "refund"]]).save("a.xlsx")
    with ZipFile("a.xlsx", "a", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings2.xml", bytes(51_000_000))
    done = load()
    assert (done.code, "unpacks to more than 50 MB" in done.err) == (2, True)


def test_a_far_cell_counts_against_the_limit(load):
    book = workbook(One=[["question", "tool"], *[["A", "refund"]] * 200])
    book["One"]["XFD1"] = "x"
    assert "2,000,000 cells" in load(book).err
