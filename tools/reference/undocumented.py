"""Lists the public names in Doxygen's XML that have no comment: undocumented.py XML_FOLDER.

One comment covers all overloads of a name. Constructors, destructors and operators need none, as their class
has one.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, parse


class Declaration(NamedTuple):
    name: str
    place: str
    has_comment: bool


def _declaration(name: str, element: Element, located: Element) -> Declaration:
    location = located.find("location")
    place = "" if location is None else f"{location.get('file')}:{location.get('line')}"
    comments = [*element.findall("briefdescription"), *element.findall("detaileddescription")]
    return Declaration(name, place, any("".join(part.itertext()).strip() for part in comments))


def declarations(compound: Element) -> Iterator[Declaration]:
    kind = compound.get("kind")
    scope = "" if kind == "file" else compound.findtext("compoundname", "")
    if compound.get("prot") == "private" or "detail" in scope.split("::"):
        return
    if kind in ("class", "struct", "union", "concept"):
        yield _declaration(scope, compound, compound)
    classes = [scope, *(base.text or "" for base in compound.findall("basecompoundref"))]
    constructors = [name.partition("<")[0].rpartition("::")[2] for name in classes]
    for member in compound.iter("memberdef"):
        name = member.findtext("name", "")
        is_special = name in constructors or name.startswith(("~", "operator"))
        if member.get("prot") != "public" or member.get("kind") == "friend" or is_special:
            continue
        if not name.startswith("@"):  # An enum with no name.
            yield _declaration(f"{scope}::{name}", member, member)
        for value in member.findall("enumvalue"):
            yield _declaration(f"{scope}::{name}::{value.findtext('name')}", value, member)


def main(folder: Path) -> int:
    found = [
        declaration
        for file in sorted(folder.glob("*.xml"))
        for compound in parse(file).getroot().findall("compounddef")
        for declaration in declarations(compound)
    ]
    documented = {each.name for each in found if each.has_comment}
    missing = {each.name: each for each in found if each.name not in documented}
    for each in sorted(missing.values(), key=lambda one: one.place):
        print(f"{each.place}: {each.name} has no /// comment", file=sys.stderr)
    return 1 if missing or not found else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
