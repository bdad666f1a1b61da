"""The words of a report's section, as a reader sees them."""

import html
import re
from pathlib import Path

import whichtool
from whichtool.report.folder import report_page


def text_of(page, name):
    [markup] = re.findall(f'<section id="{name}".*?</section>', page, re.DOTALL)
    words = " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())
    return re.sub(r" (?=[.,:](?: |$))", "", words)


def section(run, name):
    return text_of(report_page(run), name)


def diff_page(*runs, **options):
    whichtool.diff(*runs, out="diff", **options)
    return Path("diff/report.html").read_text(encoding="utf-8")
