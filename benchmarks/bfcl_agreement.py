"""How often whichtool's verdict on a reply is that of BFCL's official checker.

python benchmarks/bfcl_agreement.py BFCL_DATA_FOLDER VERDICTS_FOLDER

VERDICTS_FOLDER holds a CATEGORY.jsonl for each category: lines for `whichtool score --replies`,
each with its `repeat`, and with the checker's verdict as `bfcl_correct`.
"""

import argparse
import json
import tempfile
from pathlib import Path

from whichtool.features.cases.api import import_source
from whichtool.features.run.recorded import score_replies
from whichtool.types.settings import Options


def compare(folder, verdicts):
    """The number of replies, and those on which the checkers disagree, each with our score."""
    total, disagreements = 0, []
    for replies in sorted(verdicts.glob("*.jsonl")):
        with tempfile.TemporaryDirectory() as scratch:
            suite = Path(scratch, "suite.yaml")
            import_source(folder / f"BFCL_v4_{replies.stem}.json", suite)
            run = score_replies(suite, replies, Options(out=Path(scratch, "run")))
        scores = {(r.trial.case_id, r.trial.repeat): r.score for r in run.results}
        for line in map(json.loads, replies.read_bytes().splitlines()):
            score = scores[line["case_id"], line["repeat"]]
            total += 1
            if (score.name_ok and score.args_ok is not False) != line["bfcl_correct"]:
                disagreements.append((line, score))
    return total, disagreements


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds BFCL_v4_*.json and possible_answer/")
    parser.add_argument("verdicts", type=Path, help="holds CATEGORY.jsonl")
    arguments = parser.parse_args()
    total, disagreements = compare(arguments.folder, arguments.verdicts)
    if not total:
        parser.error(f"no replies in {arguments.verdicts}")
    for line, score in disagreements:
        theirs = "passes" if line["bfcl_correct"] else "fails"
        print(f"{line['case_id']} repeat {line['repeat']}: BFCL {theirs} it. {score.reason or ''}")
    agreed = total - len(disagreements)
    print(f"{agreed:,} of {total:,} verdicts agree ({agreed / total:.2%})")
