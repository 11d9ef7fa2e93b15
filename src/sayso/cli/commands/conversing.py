"""`sayso chat`, `run` and `verify`: their options. The work is in `terminal/`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sayso.cli.message import read_message
from sayso.cli.options import Demo, Server

if TYPE_CHECKING:
    from sayso.cli.reaching.connecting import Target

Agent = Annotated[
    str | None,
    typer.Option(
        "--agent",
        "-a",
        help="file.py:attr, module:attr or a definition. With --server: its name there.",
        show_default="`agent` in sayso.toml",
    ),
]
Name = Annotated[str | None, typer.Option(help="Which agent, where there are several.")]
Model = Annotated[str | None, typer.Option(help="provider:model, if not SAYSO_MODEL.")]
Continue = Annotated[bool, typer.Option("--continue", "-c", help="Go on with your last thread.")]
Resume = Annotated[
    str | None, typer.Option(metavar="PREFIX", help="Go on with the thread whose id begins so.")
]
NoPersist = Annotated[
    bool, typer.Option("--no-persist", help="Store nothing. A resumed thread is only read.")
]
Mode = Annotated[
    Literal["plan", "ask", "auto"] | None,
    typer.Option(help="Refuse effects, ask, or approve by rule.", show_default="the thread's"),
]
Context = Annotated[str | None, typer.Option(help="For tools and graphs, as JSON.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show calls and results in full.")]
Values = Annotated[str | None, typer.Option("--input", help="A graph's state, as JSON.")]


def chat(
    message: Annotated[str | None, typer.Argument(help="A first message.")] = None,
    agent: Agent = None,
    demo: Demo = False,
    server: Server = None,
    name: Name = None,
    model: Model = None,
    continues: Continue = False,
    resume: Resume = None,
    no_persist: NoPersist = False,
    mode: Mode = None,
    context: Context = None,
    verbose: Verbose = False,
) -> None:
    """Talk to an agent, and decide what it may do."""
    from sayso.cli.terminal.starting import Options, start

    options = Options(
        is_chat=True,
        message=message,
        agent=_agent_name(name, agent, server),
        continues=continues,
        resume=resume,
        mode=mode,
        context=context,
        is_verbose=verbose,
    )
    start(_target(agent, demo, server, model, persist=not no_persist), options)


def run(
    message: Annotated[
        str | None, typer.Argument(help="`-` reads it from stdin.", show_default="stdin")
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", help="Read the message from this file.")
    ] = None,
    values: Values = None,
    agent: Agent = None,
    demo: Demo = False,
    server: Server = None,
    name: Name = None,
    model: Model = None,
    continues: Continue = False,
    resume: Resume = None,
    no_persist: NoPersist = False,
    mode: Mode = None,
    context: Context = None,
    verbose: Verbose = False,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only the reply.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each event as JSON.")] = False,
    waits: Annotated[
        bool, typer.Option("--wait", help="On a LangGraph server: do not stream.")
    ] = False,
    in_background: Annotated[
        bool, typer.Option("--background", help="On a LangGraph server: start it, and leave.")
    ] = False,
) -> None:
    """Send one message. Exits with 2 if an approval waits and nobody can be asked."""
    if waits and in_background:
        raise typer.BadParameter("choose one of --wait and --background.")
    message = read_message(message, file, may_be_piped=values is None)
    may_only_follow = (continues or resume is not None) and not in_background
    if message is None and values is None and not may_only_follow:
        raise typer.BadParameter("give a message: as an argument, with -f, or on stdin.")
    from sayso.cli.terminal.starting import Options, start

    options = Options(
        message=message,
        values=values,
        agent=_agent_name(name, agent, server),
        continues=continues,
        resume=resume,
        mode=mode,
        context=context,
        is_verbose=verbose,
        output="json" if as_json else "reply" if quiet or not sys.stdout.isatty() else "all",
        in_background=in_background,
    )
    start(_target(agent, demo, server, model, persist=not no_persist, waits=waits), options)


def verify(
    message: Annotated[str | None, typer.Argument(help="In place of a greeting.")] = None,
    values: Values = None,
    agent: Agent = None,
    demo: Demo = False,
    server: Server = None,
    name: Name = None,
    model: Model = None,
    context: Context = None,
    allow_effects: Annotated[
        bool, typer.Option("--allow-effects", help="Run a graph whose tools Sayso cannot stop.")
    ] = False,
) -> None:
    """Check an agent with one real turn, without effects. Exits with 0 or 1."""
    from sayso.cli.terminal.starting import Options
    from sayso.cli.terminal.verifying import verify_agent

    options = Options(
        message=message, values=values, agent=_agent_name(name, agent, server), context=context
    )
    verify_agent(_target(agent, demo, server, model), options, allows_effects=allow_effects)


def _agent_name(name: str | None, agent: str | None, server: str | None) -> str | None:
    """With a server, `-a` is a name. Without, it is a spec."""
    return name or (agent if server else None)


def _target(
    agent: str | None,
    demo: bool,
    server: str | None,
    model: str | None,
    *,
    persist: bool = True,
    waits: bool = False,
) -> "Target":
    from sayso.cli.reaching.connecting import Target

    specs = [agent] if agent and not server else []
    return Target(server=server, specs=specs, demo=demo, model=model, persist=persist, waits=waits)
