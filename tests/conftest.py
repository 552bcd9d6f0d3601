import tempfile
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


@pytest.fixture
def spool(tmp_path_factory, monkeypatch):
    """The folder for temporary files, which a test must leave empty."""
    folder = tmp_path_factory.mktemp("spool")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.iterdir())


@pytest.fixture
def refusal(run, spool, tmp_path):
    """Run a command that must fail in one line, and write nothing. Returns that line."""

    def refusal(*arguments):
        before = set(tmp_path.iterdir())
        status, out, error = run(*arguments)
        (line,) = [line for line in error.splitlines() if not line.startswith("Reading ")]
        assert (status, out, set(tmp_path.iterdir())) == (2, "", before)
        assert "Zq7" not in error  # as every password of the tests starts
        assert str(spool) not in error
        return line

    return refusal
