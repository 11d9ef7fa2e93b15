"""The manual's examples run, and its tables match the product."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sayso import Settings
from sayso.graphs import compile_graph
from sayso.presets.ops_copilot import TOOLS, ops_copilot
from sayso.presets.ops_copilot.stand_in import StandIn
from sayso.testing import ScriptedModel
from tests.support.commands import sayso

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src/sayso"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_python_examples_run(tmp_path):
    """Each names its file in its first line. Together they are one project."""
    names = []
    for code in (code for page in PAGES for code in blocks(page, "python")):
        names.append(re.match(r"# (\w+)\.py\n", code)[1])
        (tmp_path / f"{names[-1]}.py").write_text(code)
    assert len(set(names)) == len(names)
    (tmp_path / "conftest.py").write_text(f"import {', '.join(names)}")
    assert sayso("new", "Order-Desk", "--folder", str(tmp_path))[0] == 0  # and its test runs too
    assert sayso("new", "order_desk", "--folder", str(tmp_path))[0] == 1
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    environment = os.environ | {"SAYSO_TOKEN": "token"}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_curl_example_runs(serve):
    client = serve(ops_copilot(StandIn()), token="token", send_mode="dry_run")
    [lines] = blocks(ROOT / "docs/api.md", "sh")
    environment = os.environ | {"URL": str(client.http.base_url), "TOKEN": "token"}
    printed = subprocess.check_output(["sh", "-ec", lines], env=environment, text=True)
    assert re.findall(r"event: (interrupt|done)", printed) == ["interrupt", "done"]


@pytest.mark.parametrize("language", ["arrows", "json"])
def test_the_example_definitions_run(serve, language):
    [source] = blocks(ROOT / "docs/graphs.md", language)
    graph = compile_graph(source, tools=TOOLS, mock=language == "arrows")
    thread = serve(graph, model=ScriptedModel("reorder"), send_mode="dry_run").new_thread()
    assert thread.send(input={}).types[-1] == ("done" if language == "arrows" else "interrupt")
    assert graph.effects == ["send_reorder_email"]


def test_every_route_is_listed(client):
    paths = client.request("GET", "/openapi.json").json()["paths"]
    served = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    text = "".join(page.read_text() for page in PAGES if page.name != "benchmarks.md")
    assert set(re.findall(r"^\| `([A-Z]+ /\S+)` \|", text, re.MULTILINE)) == served


def codes_in(source):
    """Of errors that are raised with their code written out, and of AG-UI's warnings."""
    kinds = set(re.findall(r"class (\w+)\(SaysoError", (SOURCE / "domain/errors.py").read_text()))
    makers = "|".join(kinds - {"ConfigError"} | {"_refusal", r"warnings\.add"})
    return re.findall(rf'\b(?:{makers})\(\s*"(\w+)"', source)


def test_every_code_that_a_client_can_get_is_listed():
    folders = ["api", "protocols", "runs", "approvals", "agent", "scope", "store/memory"]
    files = [path for each in folders for path in (SOURCE / each).rglob("*.py")]
    files += [SOURCE / f"{each}.py" for each in ("domain/assistants", "domain/text")]
    files += [SOURCE / "graphs/nodes/workflow.py"]
    raised = set(codes_in("".join(path.read_text() for path in files)))
    text = "".join(page.read_text() for page in PAGES)
    assert {"thread_exists", "not_pending", "errand_not_found"} <= raised
    assert {code for code in raised if f"`{code}`" not in text} == set()


def test_every_page_is_in_the_readme():
    listed = re.findall(r"^\| \[.*\((docs/.*\.md)\) \|", PAGES[0].read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(f"docs/{page.name}" for page in PAGES[1:])


def test_every_setting_is_listed_with_its_default():
    text = (ROOT / "docs/settings.md").read_text()
    listed = dict(re.findall(r"^\| `SAYSO_(\w+)` \| `?([^`|]*?)`? ?\|", text, re.MULTILINE))
    assert listed == {
        name.upper(): str("" if value in (None, (), {}) else value) for name, value in Settings()
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(errors="ignore")
    ):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(errors="ignore"), re.MULTILINE)
        slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        assert not anchor or anchor in slugs, (path, anchor)
