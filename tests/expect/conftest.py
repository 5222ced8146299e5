import pytest

from tests.expect.judging import Checkout


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "ort").mkdir()
    return Checkout(tmp_path / "ort")
