"""The cases of tests/cases/visits.jsonl, as they are and as other systems save them."""

import gzip
import json

import pytest

from tests.ingest.logs import run_visits
from tests.needs import CASES

SAVED = {
    "as it is": lambda text: text.encode(),
    "gzipped": lambda text: gzip.compress(text.encode()),
    "by Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "by PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "with blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "with no last newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize(
    "case",
    list(map(json.loads, (CASES / "visits.jsonl").read_text(encoding="utf-8").splitlines())),
    ids=lambda case: case["name"],
)
def test_case(case, how, tmp_path):
    file = tmp_path / case["file"]
    text = case["text"] if how == "as it is" else case["text"].lstrip("\ufeff").replace("\r", "")
    file.write_bytes(SAVED[how](text))
    assert sorted(record["pages"] for record in run_visits(file)[0]) == case["visits"]
