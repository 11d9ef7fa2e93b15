"""What `sayso eval` does."""

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import typer

from sayso import logs
from sayso.agent.agent import Agent
from sayso.cli.output import EXIT_FAILED, complain, say
from sayso.cli.reaching.connecting import Target, connect
from sayso.cli.reaching.local import load_sources
from sayso.cli.reaching.lookup import find_thread, gather
from sayso.cli.streams import keeping_stdout
from sayso.cli.terminal.starting import run_to_end
from sayso.evals import Case, Options, Report, evaluate, load_cases, reports, write_cases
from sayso.evals.files import format_of, write_whole
from sayso.evals.results import Attempt
from sayso.evals.stored import cannot_replay, case_from, with_prompt_of
from sayso.settings import load_settings
from sayso.settings.layers import find_workspace


@dataclass(frozen=True, kw_only=True)
class Job:
    target: Target
    options: Options
    paths: Sequence[Path]
    only: Sequence[str]
    reports: Sequence[Path]
    as_json: bool
    record: Path | None
    thread: str | None
    server: str | None


def run_job(job: Job) -> None:
    for path in job.reports:  # a wrong name is refused before the model is paid
        reports.writer_for(path)
    if job.record:
        format_of(job.record)
    logs.configure_logging("error")

    async def work() -> None:
        with keeping_stdout():  # a print() in the user's files is not our output
            report, recorded = await _evaluate(job)
        try:  # the files first, which a closed pipe must not cost
            _write_files(job, report, recorded)
        finally:
            _print(report, as_json=job.as_json)
        if not report.passed:
            raise typer.Exit(EXIT_FAILED)

    run_to_end(work())


def _write_files(job: Job, report: Report, recorded: Sequence[Case]) -> None:
    if job.record and recorded:
        write_cases(job.record, recorded)
        complain(f"recorded {len(recorded)} case(s) in {job.record}.")
    elif job.record:
        complain("nothing was recorded, because each golden case must pass.")
    for path in job.reports:
        write_whole(path, reports.writer_for(path)(report))


def _print(report: Report, *, as_json: bool) -> None:
    if as_json:
        say(report.model_dump_json(indent=2, ensure_ascii=True))
    else:
        encoding = sys.stdout.encoding or "utf-8"
        say(reports.as_text(report).encode(encoding, "backslashreplace").decode(encoding), end="")


async def _evaluate(job: Job) -> tuple[Report, list[Case]]:
    """With the cases to write, if any."""
    target = job.target
    cases = [] if job.thread else _selected(load_cases(*job.paths or [_usual_set(job)]), job.only)
    if (target.model or job.options.judge) and all(map(job.options.replays, cases)):
        raise typer.BadParameter(
            "a replay asks no model. Leave out --model and --judge, or run its file with --live."
        )
    project = load_settings(target.specs, model=target.model, send_mode="dry_run")
    sources, offer, settings = load_sources(target, project)
    if not sources:
        raise typer.BadParameter("name an agent with -a app.py:agent, or try --demo.")

    async def run(cases: Sequence[Case], options: Options) -> Report:
        with _progress(len(cases) * options.repeat) as advance:
            options = replace(options, on_attempt=advance)
            return await evaluate(
                *sources, cases=cases, options=options, settings=settings, offer=offer
            )

    if job.thread is None:
        report = await run(cases, job.options)
        made = [case.attempts[0].recorded for case in report.cases]
        return report, [each for each in made if each and report.passed]

    agents = [each.name for each in sources if isinstance(each, Agent)]
    name, stored = await _stored_case(job, job.thread, agents)
    options = replace(job.options, name=name)
    replayed = (await run([stored], options)).cases[0].attempts[0].recorded
    assert replayed is not None
    # The thread is the truth, so it is written even if the agent has departed from it since.
    golden = [with_prompt_of(stored, replayed)]
    return await run(golden, replace(options, record=False)), golden


async def _stored_case(job: Job, prefix: str, agents: Sequence[str]) -> tuple[str, Case]:
    async with connect(Target(server=job.server, executes=False)) as session:
        client = session.client
        thread = await find_thread(client, prefix)
        messages = await gather(client.transcript, thread.thread_id)
        approvals = await gather(client.approvals, thread_id=thread.thread_id)
    if (name := job.options.name or thread.agent) not in agents:
        why = f"{name} is not loaded (name it with -a), or is a graph, whose replies are not kept"
        raise cannot_replay(thread, why)
    return name, case_from(thread, messages.items, approvals.items)


def _usual_set(job: Job) -> Path:
    if job.target.demo:
        from sayso.presets.ops_copilot import CASES

        return CASES
    if not (folder := find_workspace() / "evals").is_dir():
        raise typer.BadParameter(f"name a file of cases, or put some in {folder}.")
    return folder


def _selected(cases: list[Case], only: Sequence[str]) -> list[Case]:
    def is_meant(case: Case, word: str) -> bool:
        return word in case.tags or word.casefold() in case.name.casefold()

    for word in only:
        if not any(is_meant(case, word) for case in cases):
            raise typer.BadParameter(f"no case has {word!r} as a tag or in its name.")
    return [case for case in cases if not only or any(is_meant(case, word) for word in only)]


@contextmanager
def _progress(total: int) -> Generator[Callable[[Attempt], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = (BarColumn(), MofNCompleteColumn(), "{task.fields[failed]} failed")
    with Progress(
        *columns, TimeRemainingColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task("", total=total, failed=0)

        def advance(attempt: Attempt) -> None:
            failed = bar.tasks[0].fields["failed"] + bool(attempt.faults)
            bar.update(task, advance=1, failed=failed)

        yield advance
