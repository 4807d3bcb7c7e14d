"""The command line. A command's module imports only click until the command runs."""

import atexit
import errno
import gc
import logging
import shlex
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from phonotope import InputError, __version__
from phonotope.base import garbage, logs
from phonotope_app.cli.patterns import expand_patterns

COMMANDS = {
    "info": ".info",
    "features": ".features",
    "train": ".train",
    "rerun": ".train",
    "evaluate": ".evaluate",
    "apply": ".apply",
    "encode": ".codec",
    "decode": ".codec",
    "export": ".export",
    "import": ".importing:import_centroids",
    "figure": ".figure",
    "experiment": ".experiment",
    "compare": ".compare",
    "sweep": ".sweep",
    "align": ".align",
    "suggest": ".labelling",
    "check-labels": ".labelling",
    "export-labels": ".labelling",
    "methods": ".methods",
    "fetch": ".methods",
    "manual": "..manual.command",
    "launcher": ".launcher",
}
"""Each command's module, relative to this package, and its function if that has another name."""

_log = logging.getLogger(__name__)


def _be_verbose(ctx: click.Context, option: click.Parameter, verbose: bool) -> None:
    if verbose:
        logs.start(verbose=True)


_VERBOSE = click.Option(
    ["--verbose"],
    is_flag=True,
    expose_value=False,
    callback=_be_verbose,
    help="Print the log on standard error.",
)


class _Commands(click.Group):
    def main(self, *args: Any, **options: Any) -> Any:
        # click would take every word for a pattern: `take[1].csv` would name `take1.csv`.
        return super().main(*args, **options, windows_expand_args=False)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module_name, _, function = COMMANDS[cmd_name].partition(":")
        module = import_module(module_name, __name__)
        command: click.Command = getattr(module, function or cmd_name.replace("-", "_"))
        if _VERBOSE not in command.params:
            command.params.append(_VERBOSE)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        _log.info("Phonotope %s: %s", __version__, shlex.join(args))
        if args[0] in COMMANDS:
            # Python's last collection of garbage would add a tenth of a second to every command.
            atexit.register(gc.freeze)
            garbage.collect_seldom()
            name, command, args = super().resolve_command(ctx, args)
        else:
            name, command = "", _window
        if sys.platform == "win32" and command is not None:
            args = expand_patterns(command, args)
        return name, command, args

    def invoke(self, ctx: click.Context) -> Any:
        logs.start()
        try:
            return super().invoke(ctx)
        except InputError as error:
            _log.info("Refused: %s", error)
            _log.debug("The refusal came from here", exc_info=True)
            raise click.ClickException(str(error)) from error
        except click.UsageError as error:
            where = (error.ctx or ctx).command_path.strip()
            raise click.UsageError(f"{error.format_message()} See `{where} --help`.") from error
        except MemoryError as error:
            raise click.ClickException("The computer ran out of memory.") from error
        except OSError as error:
            if error.errno == errno.EPIPE:  # click ends quietly, as `| head` expects.
                raise
            name = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{name}{error.strerror or error}.") from error
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except Exception as error:
            if _was_interrupted(error):
                raise KeyboardInterrupt from error
            _log.exception("The command failed")
            raise


def _was_interrupted(error: BaseException | None) -> bool:
    """Numba wraps a Ctrl+C that comes during a kernel in one or more `SystemError`s."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)


@click.command(add_help_option=False)
@click.argument("paths", nargs=-1)
def _window(paths: tuple[str, ...]) -> None:
    for path in paths:
        if not path.startswith("example:") and not Path(path).exists():
            raise click.UsageError(f"{path} is neither a command nor a file.")
    from phonotope_app.launch import open_window

    raise SystemExit(open_window(list(paths)))


@click.group(
    "phonotope",
    cls=_Commands,
    params=[_VERBOSE],
    invoke_without_command=True,
    subcommand_metavar="[PATH... | COMMAND ...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="phonotope")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Watch, hear and compare prototype-based models of speech.

    With no command, opens the window on the given recordings, folders, tables, models or project.
    example:NAME is a PATH too; `phonotope methods` lists the names.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(_window, paths=())
