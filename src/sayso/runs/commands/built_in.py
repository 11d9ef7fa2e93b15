"""The commands that every agent has."""

from functools import partial

from sayso.agent.commands import SlashCommand
from sayso.agent.compaction import tokens_used
from sayso.agent.replying import window_for
from sayso.agent.situation import Situation
from sayso.agent.speak import COMPACT, Speak
from sayso.domain.text import markdown_table
from sayso.runs.access import thread_for
from sayso.runs.core import Core
from sayso.runs.serving.inspection import StoredSituation, request_in
from sayso.runs.serving.served import ServedAgent
from sayso.store import ledger


def commands_of(core: Core, agent: ServedAgent | None) -> list[SlashCommand]:
    """`BUILT_IN` lists the names of ours, so that no other can take them."""
    commands = [
        SlashCommand("help", partial(_help, core, agent), description="List the commands"),
        SlashCommand(
            "status",
            partial(_status, core),
            description="Show this thread's agent, modes and usage",
        ),
        SlashCommand(
            "tools",
            partial(_tools, agent),
            description="List the agent's tools, and which ask first",
        ),
    ]
    if agent and agent.speak and agent.speak.compaction:
        commands += [
            SlashCommand(
                "context",
                partial(_context, core, agent.speak),
                description="Show how full the model's window is",
            ),
            SlashCommand(COMPACT, None, description="Summarise the conversation for the model now"),
        ]
    return [*commands, *(agent.commands if agent else ())]


async def _help(core: Core, agent: ServedAgent | None, situation: Situation, words: str) -> str:
    rows = [(f"/{each.name}", each.description) for each in commands_of(core, agent)]
    return markdown_table(("Command", "Meaning"), rows)


async def _context(core: Core, speak: Speak, situation: Situation, words: str) -> str:
    assert isinstance(situation, StoredSituation)
    request, view = await request_in(situation, speak), situation.view
    used = tokens_used(situation.messages, view, request.overhead)
    window = window_for(speak, request.model, core.settings.context_window)
    facts = [
        ("Tokens, about", used),
        ("Of those, the prompt and the tools", request.overhead),
        ("Window", f"{window}, {used / window:.0%} full" if window else "not known"),
        ("Messages", len(situation.messages)),
        ("Of those, summarised", view.get("start", 0)),
    ]
    return markdown_table(("Context", request.model.name), facts)


async def _status(core: Core, situation: Situation, words: str) -> str:
    thread, pending = await core.storage.database.read(
        lambda tx: (
            thread_for(tx, situation.user, situation.thread_id),
            ledger.pending(tx, situation.thread_id),
        )
    )
    usage = thread.usage
    facts = {
        "Agent": thread.agent,
        "Status": thread.status,
        "Mode": thread.mode,
        "Send mode": core.settings.send_mode,
        "Waiting": ", ".join(each.tool_name or "a question" for each in pending) or None,
        "Model calls": usage.calls,
        "Tokens in": usage.input_tokens,
        "Tokens out": usage.output_tokens,
        "Cost": None if usage.cost_usd is None else f"${usage.cost_usd:.4f}",
    }
    known = [(name, value) for name, value in facts.items() if value is not None]
    return markdown_table(("Thread", thread.thread_id), known)


async def _tools(agent: ServedAgent | None, situation: Situation, words: str) -> str:
    rows = [
        (tool.name, tool.risk, tool.description.strip().partition("\n")[0])
        for tool in (agent.tools if agent else ())
        if tool.risk != "internal"
    ]
    if not rows:
        return "Sayso knows of no tools in this agent."
    return markdown_table(("Tool", "Risk", "Description"), rows)
