import pytest

from app.ui.conversation import requests
from app.ui.dialogs import base
from tests.support.panels import window


@pytest.fixture(autouse=True)
def quick_to_settle(monkeypatch):
    monkeypatch.setattr(base, "SETTLE_SECONDS", 0.02)
    monkeypatch.setattr(requests, "PAUSE_SECONDS", 0.05)


@pytest.fixture
async def app(project):
    async with window(project) as app:
        yield app
