"""The parts of the book that follow from its chapters: navigation, contents and glossary links."""

import re
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

from tools.prose import jupyter_anchor, sections, title

CONTENTS, GLOSSARY, REFERENCE = "contents.ipynb", "glossary.ipynb", "reference.ipynb"

PARTS = {
    "00": "Groundwork",
    "06": "The greedy allocator",
    "11": "What AMD GPUs add",
    "16": "On your own",
}
"""By the first chapter of each."""

TOPICS = {
    "00": "A matrix multiplication spills with registers to spare, and one line cures it",
    "01": "Waves, three kinds of register, and a branch that the lanes disagree about",
    "02": "Read the compiler's own language, and write a function in it",
    "03": "Find the values that hold the registers at the peak",
    "04": "What a register costs, and who sets the limit",
    "05": "How coalescing and scheduling decide the pressure",
    "06": "Who goes first, and which register they get",
    "07": "Who may take a register from whom, and why it ends",
    "08": "What a copy buys",
    "09": "How blocks vote to keep spills out of loops",
    "10": "Stores, reloads, recomputing, and what the counters count",
    "11": "Spilling without memory, and why greedy runs three times",
    "12": "A replayed load, and the registers that it costs to be safe",
    "13": "Moving registers after greedy to shorten instructions",
    "14": "A pass that removed stalls, and why LLVM dropped it",
    "15": "A scalar operand that differs between lanes, and a bit that gets lost",
    "16": "Load your own code, find out why it spills, and try cures",
    "17": "Lower bounds, a policy of your own, and search",
}

PATHS = (
    ("Kernel tuner", "Your kernel spills, or too few waves fit", "00 01 02 03 04 10 16"),
    (
        "Compiler student",
        "You want to know how a production allocator works",
        "00 01 02 03 04 05 06 07 08 09 10 17",
    ),
    (
        "LLVM contributor",
        "You read MIR already, and want to review or change the back end",
        "03 04 06 07 08 09 10 11 12 13 14 15",
    ),
)


def chapters(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9][0-9]_*.ipynb"))


def parts(folder: Path) -> dict[str, list[Path]]:
    found = defaultdict(list)
    for path in chapters(folder):
        found[PARTS[max(first for first in PARTS if first <= path.name[:2])]].append(path)
    return found


def navigation(path: Path) -> str:
    paths = chapters(path.parent)
    links = [f"[← {title(each)}]({each.name})" for each in paths if each.name < path.name][-1:]
    links += [f"[Contents]({CONTENTS})", f"[Glossary]({GLOSSARY})", f"[Reference]({REFERENCE})"]
    links += [f"[{title(each)} →]({each.name})" for each in paths if each.name > path.name][:1]
    return " · ".join(links)


def contents(folder: Path) -> str:
    lines = ["## Chapters"]
    for part, paths in parts(folder).items():
        lines += ["", f"### {part}", ""]
        for path in paths:
            topic = TOPICS.get(path.name[:2])
            lines.append(f"- [{title(path)}]({path.name})" + (f" — {topic}." if topic else ""))
    return "\n".join(lines)


def reading_paths(folder: Path) -> str:
    lines = ["| Path | Take it if | Chapters |", "|:--|:--|:--|"]
    for reader, wish, numbers in PATHS:
        chosen = [each.name for each in chapters(folder) if each.name[:2] in numbers.split()]
        route = ", ".join(f"[{name[:2]}]({name})" for name in chosen)
        lines.append(f"| **{reader}** | {wish} | {route} |")
    return "\n".join(lines)


def definitions(folder: Path) -> dict[str, dict[str, str]]:
    """For each term in bold, the chapters that have it so, each with the first such section."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for path in chapters(folder):
        for heading, text in sections(path):
            anchor = quote(jupyter_anchor(heading), safe=":,?'")
            for term in _bold(text):
                found[term].setdefault(path.name[:2], f"{path.name}#{anchor}")
    return found


def linked_glossary(source: str, defined: dict[str, dict[str, str]]) -> str:
    """Fill the last column of each row with links to where its bold terms are defined."""

    def linked(row: re.Match[str]) -> str:
        places: dict[str, str] = {}
        for term in _bold(row["terms"]):
            places = defined.get(term, {}) | places
        links = ", ".join(f"[{number}]({target})" for number, target in sorted(places.items()))
        return f"| {row['terms']} | {row['meaning']} | {links} |"

    return re.sub(r"(?m)^\| (?P<terms>\*\*.*?) \| (?P<meaning>.*) \|[^|]*\|$", linked, source)


def _bold(text: str) -> list[str]:
    """Without case or plural, so that **Victim** finds **victims**."""
    terms = (" ".join(each.lower().split()) for each in re.findall(r"(?s)\*\*(.+?)\*\*", text))
    return [re.sub(r"(?<=ss)es$|(?<!s)s$", "", term.replace("`", "")) for term in terms]
