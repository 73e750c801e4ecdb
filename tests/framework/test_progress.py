import io
import logging

from seqfw.system import progress as module
from seqfw.system.logs import only_errors
from seqfw.system.progress import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_with_no_terminal_a_step_logs_its_title_and_then_its_share(caplog, monkeypatch):
    caplog.set_level(logging.INFO, "seqfw")
    with progress("Counting") as show:
        show(0.1)
        monkeypatch.setattr(module, "_REPORT_SECONDS", -1)
        show(0.5)
    assert caplog.messages == ["Counting", "Counting: 50%"]


def test_a_terminal_shows_steps_within_steps_unless_the_log_is_silenced(caplog, monkeypatch):
    caplog.set_level(logging.INFO, "seqfw")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    with progress("Reading [red]a.csv"), progress("Counting") as show:
        show(0.5)
    with only_errors(), progress("Trying"):
        pass
    assert "Reading [red]a.csv" in terminal.getvalue() and "Counting" in terminal.getvalue()
    assert "Trying" not in terminal.getvalue() and not caplog.messages
