"""Time the whole `whichtool run` command, report included, beside two bare request loops.

    python benchmarks/speed.py [--requests 1000] [--trials 100000] [--rounds 3]

Every figure is of a fresh process, start-up included, and is the median of the rounds. The exit
code is 1 if a target is missed. It needs Linux or macOS, and a machine that is otherwise idle.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from speed_loops import TOOLS, question

HERE = Path(__file__).parent
WHICHTOOL = str(Path(sys.executable).with_name("whichtool"))
CONCURRENCY = "64"
CASES_AT_SCALE = 1000


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    cpu: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s ({self.cpu:.2f} s CPU)"


def timed(command, **variables):
    """Run a command, and return its timing, its stdout and its stderr."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=err, env=os.environ | variables)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{err.read()}")
        megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Timing(seconds, usage.ru_utime + usage.ru_stime, megabytes), out.read(), err.read()


class Bench:
    def __init__(self, folder, port):
        self.folder, self.port = folder, port

    def url(self, wait):
        return f"http://127.0.0.1:{self.port}/{wait}/v1"

    def new_folder(self):
        return tempfile.mkdtemp(dir=self.folder)

    def bare_loop(self, client, requests):
        loop = [sys.executable, str(HERE / "speed_loops.py"), client]
        return timed([*loop, self.url(200), str(requests), CONCURRENCY])[0]

    def run(self, model, cases, cache, repeats=1, wait=200, **variables):
        """Run whichtool, check that it scored every trial, and return its timing and stderr."""
        expect = {"tool": "tool_0", "args": {"city": "York", "unit": "metric"}}
        suite, out = self.folder / "speed.yaml", Path(self.new_folder())
        lines = (json.dumps({"question": question(n), "expect": expect}) for n in range(cases))
        suite.write_text(f"tools: {json.dumps(TOOLS)}\ncases:\n- " + "\n- ".join(lines))
        command = [WHICHTOOL, "run", str(suite), "-m", model, "--api-base", self.url(wait)]
        command += ["--concurrency", CONCURRENCY, "--repeats", str(repeats), "--out", str(out)]
        timing, _, err = timed([*command, "--min-pass", "1"], WHICHTOOL_CACHE=cache, **variables)
        with (out / "trials.jsonl").open() as trials:
            assert sum(1 for _ in trials) == cases * repeats
        assert (out / "report.html").exists()
        return timing, err

    def run_round(self, requests):
        cache = self.new_folder()
        return {
            "bare litellm": self.bare_loop("litellm", requests),
            "litellm": self.run("openai/mock", requests, cache)[0],
            "cached": self.run("openai/mock", requests, cache)[0],
            "bare aiohttp": self.bare_loop("aiohttp", requests),
            "direct": self.run("direct/mock", requests, self.new_folder())[0],
            "import": timed([sys.executable, "-c", "import litellm"])[0],
            "help": timed([WHICHTOOL, "--help"])[0],
        }

    def cached_run_imports_litellm(self):
        cache, traces = self.new_folder(), []
        for _ in range(2):
            traces.append(self.run("openai/mock", 1, cache, PYTHONPROFILEIMPORTTIME="1")[1])
        assert " litellm." in traces[0]
        return " litellm." in traces[1]

    def at_scale(self, trials):
        cases = min(CASES_AT_SCALE, trials)
        return self.run("direct/mock", cases, self.new_folder(), trials // cases, wait=0)[0]


def ratio_row(work, ours, bare, name, max_ratio):
    """A row of the table, which compares our timing with that of a bare loop."""
    ratio = ours.seconds / bare.seconds
    return work, ours, f"{name}: {bare}", f"{ratio:.2f}x", f"{max_ratio}x", ratio <= max_ratio


def measure(bench, requests, trials, rounds):
    imported = bench.cached_run_imports_litellm()
    # This run and the two above also compile the bytecode, so that the timed runs do not.
    bench.run("direct/mock", 1, bench.new_folder())
    all_timings = [bench.run_round(requests) for _ in range(rounds)]
    median = {
        name: sorted(timings[name] for timings in all_timings)[rounds // 2]
        for name in all_timings[0]
    }
    job = f"{requests:,} requests"
    yield ratio_row(
        f"{job} through litellm", median["litellm"], median["bare litellm"], "litellm loop", 1.2
    )
    yield ratio_row(
        f"{job} with `direct/`", median["direct"], median["bare aiohttp"], "aiohttp loop", 1.3
    )
    yield ratio_row(
        f"{job}, all cached", median["cached"], median["bare litellm"], "litellm loop", 0.2
    )
    yield "a cached run imports litellm", "yes" if imported else "no", "", "", "no", not imported
    yield ratio_row("`--help`", median["help"], median["import"], "`import litellm`", 0.1)
    if trials:
        small, large = bench.at_scale(trials // 10), bench.at_scale(trials)
        ratio = large.seconds / 10 / small.seconds
        reference = f"{trials // 10:,} trials: {small}"
        yield f"{trials:,} trials", large, reference, f"{ratio:.2f}x a trial", "1.2x", ratio <= 1.2
        peak = large.megabytes
        yield f"{trials:,} trials, peak memory", f"{peak:.0f} MB", "", "", "1 GB", peak < 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--requests", type=int, default=1000, help="against a 200 ms server")
    parser.add_argument("--trials", type=int, default=100_000, help="of the large run; 0 skips it")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.trials % (10 * CASES_AT_SCALE) and not 10 <= arguments.trials <= CASES_AT_SCALE:
        parser.error("--trials must be from 10 to 1000, or a multiple of 10000")
    serve = [sys.executable, str(HERE / "speed_server.py")]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
    ):
        # Bytecode is kept, as for an installed package, whatever this environment has or forbids.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{folder}/bytecode")
        os.environ.update(LITELLM_OFFLINE_MODE="true", no_proxy="127.0.0.1")
        bench = Bench(Path(folder), int(server.stdout.readline()))
        print("| Work | whichtool | Beside | Ratio | Target | Met |\n" + "|---" * 6 + "|")
        missed = False
        for *cells, met in measure(bench, arguments.requests, arguments.trials, arguments.rounds):
            print("|", " | ".join(map(str, cells)), "|", "yes" if met else "NO", "|", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
