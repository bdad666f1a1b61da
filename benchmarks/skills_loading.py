"""How long it takes to load 1,000 Agent Skills: `python benchmarks/skills_loading.py`."""

import tempfile
import time
from pathlib import Path

from whichtool.loading.tools import load_tools

SKILLS = 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for number in range(SKILLS):
            # One in ten has an unquoted colon, which takes the slower way through the parser.
            lead = "Use when: asked" if number % 10 == 0 else "Use it when asked"
            description = f"{lead} about topic {number}. " + "It has many uses at work. " * 20
            file = Path(folder, f"skill-{number}", "SKILL.md")
            file.parent.mkdir()
            body = "A line of instructions.\n" * 300
            file.write_text(f"---\nname: skill-{number}\ndescription: {description}\n---\n{body}")
        wall, cpu = time.perf_counter(), time.process_time()
        count = len(load_tools([f"skills:{folder}"]).tools)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{count:,} skills: {wall:.2f} s, of which {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main()
