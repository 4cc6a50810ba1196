import pytest

from tests.docs.terminal import Terminal
from tests.ingest.logs import address, line

VISITS = (
    400 * [["/", "/guide", "/cart", "/checkout"]]
    + 100 * [["/", "/guide", "/cart"]]
    + 100 * [["/", "/fees", "/cart", "/checkout"]]
    + 400 * [["/", "/fees", "/cart"]]
    + 500 * [["/", "/widgets/chat", "/fees"]]
)


@pytest.fixture
def terminal(tmp_path):
    """In a folder that holds `access.log`: the visits above, each with a picture."""
    lines = [
        line(page, 60 * visitor + 9 * step, address(visitor))
        for visitor, pages in enumerate(VISITS)
        for step, page in enumerate(["/logo.png", *pages])
    ]
    (tmp_path / "access.log").write_text("\n".join(lines) + "\n")
    with Terminal(tmp_path) as terminal:
        yield terminal
