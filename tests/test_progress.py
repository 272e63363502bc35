"""The line that shows long work in a terminal."""

import io
import sys
import threading
import time

import pytest

from thetahat import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def wanted(monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 0.0)
    monkeypatch.setenv("TERM", "xterm")
    token = progress.wanted.set(True)
    yield
    progress.wanted.reset(token)


def shows(text):
    deadline = time.monotonic() + 20
    while text not in sys.stderr.getvalue() and time.monotonic() < deadline:
        time.sleep(0.01)
    return text in sys.stderr.getvalue()


def test_one_long_step_is_shown_and_so_are_counted_steps_within_it(wanted, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    threads = threading.active_count()
    with progress.stage("Fitting [x]"):
        assert shows("Fitting [x]")
        for step in progress.track(range(4), "Reading"):
            assert step != 2 or (shows("Reading") and shows("50%"))
    assert threading.active_count() == threads


def test_an_error_ends_the_line(wanted, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    threads = threading.active_count()
    with pytest.raises(ZeroDivisionError), progress.stage("Fitting"):
        [1 / step for step in progress.track(range(2), "Reading")]
    assert threading.active_count() == threads


def test_nothing_is_written_to_a_file_or_from_a_script(wanted, monkeypatch):
    for stream, asked in ((io.StringIO(), True), (Terminal(), False)):
        monkeypatch.setattr(sys, "stderr", stream)
        progress.wanted.set(asked)
        threads = threading.active_count()
        with progress.stage("Fitting"):
            assert threading.active_count() == threads
        assert not stream.getvalue()
