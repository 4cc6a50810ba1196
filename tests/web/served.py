"""The web view over a miner with no broker."""

from fastapi.testclient import TestClient

from streams.settings import Settings
from streams.web.app import create_app
from tests.stages.timeline import Timeline


class Served(Timeline):
    """Stands where the runtime would, with one task of the miner and none of any other stage."""

    def __init__(self, **settings):
        super().__init__(**settings)
        self.app = create_app(Settings(**self.given), Tasks(self))
        self.client = TestClient(self.app, base_url="http://127.0.0.1")

    def ask(self, question, status=200, site="shop", **params):
        answer = self.client.get(f"/api/sites/{site}/{question}", params=params)
        assert answer.status_code == status, answer.text
        return answer.json()


class Tasks:
    is_ready = True

    def __init__(self, timeline):
        self.timeline = timeline

    def partitions(self, stage):
        return int(stage == "miner")

    def shown(self, stage, partition):
        return self.timeline.shown

    def lag(self, stage, partition):
        return 0
