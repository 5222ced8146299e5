from functools import partial

import pytest

from tests.support.python_project import PythonProject


@pytest.fixture
def project(tmp_path):
    return partial(PythonProject, tmp_path / "ort")
