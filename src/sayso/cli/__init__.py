"""The `sayso` command. A command imports what it needs when it runs, so that help is quick."""

import gc
import sys
from importlib import import_module
from itertools import groupby
from typing import Annotated, Any, NamedTuple, cast

import typer
from typer.core import TyperGroup

from sayso.cli.output import (
    EXIT_FAILED,
    EXIT_USAGE,
    EXIT_WAITING,
    WaitingForApproval,
    complain,
    say,
)
from sayso.domain.errors import SaysoError

_CLICK_USAGE_EXIT = 2
YOUNG_OBJECTS = 10_000
"""Between collections. At Python's own figure, the collector takes a quarter of a start."""


class _Command(NamedTuple):
    name: str
    section: str
    module: str
    """It has a function of that name, or `commands()` for a group."""
    bare: str | None = None
    """What a group does when none of its commands is named."""


_TALK, _BUILD, _SERVE, _SET_UP = "Talk and decide", "Build", "Serve", "Set up"
_COMMANDS = (
    _Command("chat", _TALK, "conversing"),
    _Command("run", _TALK, "conversing"),
    _Command("approvals", _TALK, "approvals.command", bare="list"),
    _Command("threads", _TALK, "threads.command", bare="list"),
    _Command("init", _SET_UP, "init"),
    _Command("config", _SET_UP, "config.command", bare="show"),
    _Command("models", _SET_UP, "models.command"),
    _Command("servers", _SET_UP, "servers", bare="list"),
    _Command("new", _BUILD, "new"),
    _Command("code", _BUILD, "code.command"),
    _Command("graphs", _BUILD, "graphs.command"),
    _Command("docs", _BUILD, "docs"),
    _Command("assistants", _BUILD, "assistants.command", bare="list"),
    _Command("tools", _BUILD, "tools"),
    _Command("verify", _BUILD, "conversing"),
    _Command("eval", _BUILD, "eval.command"),
    _Command("smoke", _BUILD, "smoke.command"),
    _Command("serve", _SERVE, "serve.command"),
    _Command("demo", _SERVE, "serve.command"),
    _Command("worker", _SERVE, "serve.command"),
    _Command("tokens", _SERVE, "tokens"),
    _Command("audit", _SERVE, "audit"),
    _Command("db", _SERVE, "db"),
)


class _InSections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for section, members in groupby(_COMMANDS, lambda each: each.section):
            names = [each.name for each in members]
            with formatter.section(section):
                formatter.write_dl(
                    [(name, self.commands[name].get_short_help_str(200)) for name in names]
                )


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    # httpx loads a command line of its own, with rich, unless that import fails.
    sys.modules.setdefault("httpx._main", cast("Any", None))
    words = sys.argv[1:] if arguments is None else arguments
    named = next((each for each in _COMMANDS if [each.name] == words[:1]), None)
    if named and named.bare and _names_no_command(words[1:]):
        words = [named.name, named.bare, *words[1:]]
    try:
        _application([named] if named else list(_COMMANDS))(words, prog_name="sayso")
    except WaitingForApproval as waiting:
        complain(str(waiting))
        sys.exit(EXIT_WAITING)
    except SaysoError as error:
        complain(error.detail)
        sys.exit(EXIT_FAILED)
    except SystemExit as stop:
        # Our 2 means "waiting for approval", so the parser's 2 becomes the usual code for misuse.
        sys.exit(EXIT_USAGE if stop.code == _CLICK_USAGE_EXIT else stop.code)


def _names_no_command(words: list[str]) -> bool:
    return not words or (words[0].startswith("-") and words[0] != "--help")


def _application(commands: list[_Command]) -> typer.Typer:
    # Plain help, because loading rich would take as long as all the rest.
    app = typer.Typer(
        cls=_InSections, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback()(_root)
    for name, _, module, _ in commands:
        found = vars(import_module(f"{__name__}.commands.{module}"))
        if "commands" in found:
            app.add_typer(found["commands"](), name=name)
        else:
            app.command(name)(found[name])
    return app


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        say(f"sayso {version('sayso')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Nothing happens without a person's say-so, and nothing happens twice."""
