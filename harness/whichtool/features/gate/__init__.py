"""Catching regressions: the commands `baseline` and `gate`.

`gate` runs the cases, and fails if the pass rate dropped or a case broke since a commit, or since
a baseline that `baseline` recorded. A case that newly fails gets confirmation runs, to tell a
regression from chance. A "cell" is one variant on one model.

Read the modules in this order:

- `commands`: the two command lines.
- `api`: the steps of each command, from checking its input to writing its files.
- `baseline` and `baseline_file`: making a baseline from a run, and its file format.
- `machine`: the kind of machine, which a baseline records for an in-process model.
- `coverage`: which cases of a later run can be compared with the baseline.
- `commit_sides`: loading a commit beside today's files, and finding what differs.
- `detectors` and `paired_detector`: the statistical tests, on plain counts.
- `evidence`: what is known about each case, in the form that the tests take.
- `since_baseline` and `since_commit`: applying the tests to a run.
- `tool_checks`: tools that are gone, and new tools that are never chosen.
- `verdict`: the result, and the tools behind the regressions.
- `wording`: the result in sentences. `summary` (the terminal and Markdown), `junit` and
  `report_section` lay them out.

The result's stored format and the list of changes since the baseline are in
`whichtool.comparison` (`gate_result` and `setup`), because `history` uses them too.
"""
