"""Prints a header without its specialisations of others' templates, which Doxygen cannot place."""

import re
import sys
from pathlib import Path

SPECIALISATION = re.compile(
    r"^template <.*>\n(struct (std|fmt|tl)::|mt::detail::)(.*;|.*\{\n(  .*\n)*\};)$", re.MULTILINE
)

if __name__ == "__main__":
    header = Path(sys.argv[1]).read_text()
    print(SPECIALISATION.sub(lambda found: "\n" * found[0].count("\n"), header), end="")
