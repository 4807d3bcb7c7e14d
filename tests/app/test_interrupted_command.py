"""Ctrl+C ends a command with one word, wherever it arrives."""

from click.testing import CliRunner

from phonotope_app.cli import main


def test_an_interrupt_during_a_kernel_gives_no_traceback(monkeypatch):
    def interrupted(**options):
        error = SystemError("The kernel returned a result with an exception set")
        error.__cause__ = SystemError()
        error.__cause__.__cause__ = KeyboardInterrupt()
        raise error

    monkeypatch.setattr(main.get_command(None, "info"), "callback", interrupted)
    result = CliRunner().invoke(main, ["info", "example:vowels"])
    assert result.exit_code == 1 and result.output.strip() == "Aborted!"
