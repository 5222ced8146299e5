import pytest

from tests.support.logs import knowing_project


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """The current folder is a project with one known failure and one known crash."""
    knowing_project(tmp_path / "shop")
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path / "shop"
