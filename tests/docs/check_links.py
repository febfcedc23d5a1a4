"""Fails if the manual links to a file of the project, or a heading, that does not exist."""

import re
import sys
from pathlib import Path

from manual import PAGES, ROOT

BLOCK = re.compile(r"```.*?```", re.DOTALL)
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
LOCAL_LINK = re.compile(r"\]\((?!\w+:)([^)\s]+)")


def anchors(page: Path) -> set[str]:
    """The names that GitHub gives to a page's headings."""
    headings = HEADING.findall(BLOCK.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def exists(link: str, page: Path) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


broken = [
    f"{page.relative_to(ROOT)}: nothing at {link}"
    for page in PAGES
    for link in LOCAL_LINK.findall(CODE.sub("", page.read_text()))
    if not exists(link, page)
]
sys.exit("\n".join(broken) or 0)
