"""`whichtool import`."""

from pathlib import Path

from whichtool.cli.flags import SourceFlags, Switch


def command(
    *source: str,
    out: Path,
    force: Switch = False,
    flags: SourceFlags = SourceFlags(),
) -> int:
    """Turn tools or a benchmark from another format into a whichtool file.

    Parameters
    ----------
    source
        A JSON, YAML or OpenAPI file, mcp:COMMAND, mcp:URL, python:FILE.py:NAME,
        python:MODULE:NAME, or a BFCL_v4_CATEGORY.json. Several sources of tools make one file.
    out
        The YAML file to write.
    force
        Replace that file if it exists.
    """
    from whichtool.api.importing import import_source
    from whichtool.report.shared.console import print_json, say, warn
    from whichtool.text import plural

    done = import_source(source, out, flags.options(), force=force)
    skipped, warnings = list(map(str, done.skipped)), list(map(str, done.warnings))
    for line in (*skipped, *warnings):
        warn(line)
    if flags.json:
        written = {"version": 1, "path": str(done.path), "kind": done.kind, "count": done.count}
        print_json(written | {"skipped": skipped, "warnings": warnings})
    else:
        count = plural(done.count, "tool" if done.kind == "tools" else "case")
        left_out = f", and left out {len(skipped):,}" if skipped else ""
        say(f"Wrote {count} to {done.path}{left_out}.")
    return 0
