"""Checks that each of the manual's links leads to a file and a heading, and that the README has each page."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def prose(page: Path) -> str:
    return re.sub(r"```.*?```|`[^`\n]*\]\([^`\n]*`", "", page.read_text(), flags=re.DOTALL)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults(root: Path) -> Iterator[str]:
    pages = sorted(root.glob("docs/*.md"))
    for page in [root / "README.md", *pages, *root.glob("examples/*/README.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.relative_to(root)}: nothing is at {path}#{anchor}"
    for page in pages:
        if f"(docs/{page.name})" not in (root / "README.md").read_text():
            yield f"README.md does not list docs/{page.name}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
