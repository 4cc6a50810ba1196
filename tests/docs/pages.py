"""The code that the README and the docs show, and which of it the tests have taken up."""

import re
from typing import NamedTuple

from tests.needs import ROOT

PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
FENCE = r"^ *(?P<fence>```+|~~~+) *(?P<language>.*)\n(?P<text>(?s:.*?))^ *(?P=fence)$"


class Block(NamedTuple):
    page: str
    heading: str
    language: str
    text: str


class Command(NamedTuple):
    line: str
    shown: str = ""  # the output, if the page has it


def blocks_of(page, text):
    heading = ""
    for found in re.finditer(rf"^#+ (?P<heading>.*)|{FENCE}", text, re.MULTILINE):
        heading = found["heading"] or heading
        if found["fence"]:
            yield Block(page, heading, found["language"], found["text"])


BLOCKS = [block for page, text in PAGES.items() for block in blocks_of(page, text)]
SHELL = [block for block in BLOCKS if block.language in ("sh", "console")]
taken = set()


def commands(page, heading=None):
    """The shell commands of a page or section. A test module calls this as it is imported."""
    blocks = [block for block in SHELL if block.page == page and heading in (None, block.heading)]
    assert blocks, f"{page} has no commands under {heading!r}"
    taken.update(blocks)
    return [command for block in blocks for command in _commands_in(block)]


def _commands_in(block):
    if block.language == "sh":
        return [Command(line) for line in block.text.splitlines() if line]
    return [Command(*part.split("\n", 1)) for part in re.split(r"(?m)^\$ ", block.text) if part]


def spans(page):
    """What a page sets as code within its sentences and tables."""
    prose = re.sub(FENCE, "", PAGES[page], flags=re.MULTILINE)
    return [" ".join(span.replace(r"\|", "|").split()) for span in re.findall("`([^`]+)`", prose)]
