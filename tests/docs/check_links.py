"""Fails if the manual links to a file of the project that does not exist."""

import re
import sys

from manual import PAGES, ROOT

CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
LOCAL_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")

broken = [
    f"{page.relative_to(ROOT)}: nothing at {target}"
    for page in PAGES
    for target in LOCAL_LINK.findall(CODE.sub("", page.read_text()))
    if not (page.parent / target).exists()
]
sys.exit("\n".join(broken) or 0)
