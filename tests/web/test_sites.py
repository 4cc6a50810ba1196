from mining import WindowMiner
from tests.web.served import Served


def test_a_stored_site_that_cannot_be_mined_is_unavailable_and_not_unknown(monkeypatch):
    served = Served()
    served.add(["ab"])
    with monkeypatch.context() as broken:
        broken.delattr(WindowMiner, "restore")
        served.restart()
    assert "the worker's log says why" in served.ask("patterns", status=503)["detail"]
    served.ask("patterns", site="other", status=404)
    served.add(["ab"])
    assert served.ask("patterns")["visits"] == 2
