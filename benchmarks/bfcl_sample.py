"""Write the fixed sample of 100 BFCL cases that docs/results.md reports on: 20 of each category.

python benchmarks/bfcl_sample.py BFCL_DATA_FOLDER bfcl100.yaml
"""

import argparse
from pathlib import Path

from whichtool.features.cases.readers.bfcl import read_category, suite_of
from whichtool.util.errors import WhichtoolError
from whichtool.util.files import write_file
from whichtool.util.text import digest
from whichtool.util.yaml_writer import dump_yaml

CATEGORIES = ("simple_python", "multiple", "parallel", "parallel_multiple", "irrelevance")
CASES_PER_CATEGORY = 20
SEED = 0


def sample(folder):
    """Drawn by a hash of the id, which unlike `random` is the same in every Python."""
    chosen = []
    for category in CATEGORIES:
        cases = read_category(folder / f"BFCL_v4_{category}.json").cases
        drawn = sorted((case["id"] for case in cases), key=lambda id_: digest([SEED, id_]))[
            :CASES_PER_CATEGORY
        ]
        chosen += [case for case in cases if case["id"] in drawn]
    return suite_of("bfcl100", chosen)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds BFCL_v4_*.json and possible_answer/")
    parser.add_argument("out", type=Path, help="the suite to write")
    arguments = parser.parse_args()
    try:
        write_file(arguments.out, dump_yaml(sample(arguments.folder)))
    except WhichtoolError as error:
        parser.exit(2, f"{error}\n")
