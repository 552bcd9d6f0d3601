from pathlib import Path

import pytest

from oddrow.cli import main
from oddrow.registry import all_methods


@pytest.fixture(params=all_methods().values(), ids=all_methods())
def method(request):
    """Every registered detector in turn."""
    return request.param


@pytest.fixture
def data():
    """The folder of public data, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not here")
    return folder


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder. Returns its status, output and error output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
