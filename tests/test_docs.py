import doctest
import inspect
import re
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

import twoslice
from twoslice.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [
    page for page in PAGES if re.search("```(console|python)", page.read_text("utf-8"))
]


def run(command):
    result = CliRunner().invoke(app, command.removeprefix("twoslice "), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    print(result.stderr, result.stdout, sep="")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys, request):
    """A block of text quotes what the one before it prints. A picture is one that they draw."""
    monkeypatch.chdir(tmp_path)
    run("twoslice examples examples")
    names, content = {}, page.read_text("utf-8")
    for language, text in re.findall(r"```(console|python|yaml|text)\n(.*?)```", content, re.S):
        printed = capsys.readouterr().out
        if language == "python":
            exec(text, names)
        elif language == "yaml":
            Path("model.yaml").write_text(text)
            assert twoslice.load_model("model.yaml").variables
        elif language == "console":
            for command in text.splitlines():
                run(command)
        else:
            assert [line for line in text.splitlines() if line.strip(" …") not in printed] == []
    for name in re.findall(r"\]\((?:docs/)?pictures/(.+?)\)", content):
        stored = ROOT / "docs/pictures" / name
        if request.config.getoption("update_pictures"):
            stored.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(name, stored)
        assert imread(name).shape == pytest.approx(imread(stored).shape, rel=0.2)


def test_the_simulated_examples_come_from_their_script():
    for name, table in runpy.run_path(ROOT / "scripts/simulate_examples.py")["tables"]().items():
        stored = pd.read_csv(ROOT / "src/twoslice/examples" / name)
        pd.testing.assert_frame_equal(stored, table, check_dtype=False, atol=0.011)


def test_the_readme_lists_every_page():
    manual = PAGES[0].read_text("utf-8").partition("## Manual")[2]
    listed = re.findall(r"\| \[.+?\]\((.+?)\)", manual)
    assert sorted(ROOT / name for name in listed) == sorted(PAGES[1:])


PUBLIC = [
    each
    for whole in (getattr(twoslice, name) for name in twoslice.__all__)
    for each in (whole, *vars(whole).values())
    if inspect.isfunction(each) and not each.__name__.startswith("_")
    if whole is not twoslice.Model or each.__name__ in ("save", "to_dict")
] + [twoslice.OnlineDecoder, twoslice.OnlineMonitor]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__qualname__)
def test_a_docstring_has_every_parameter_and_an_example_that_runs(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("twoslice examples examples")
    text, signature = inspect.getdoc(function), inspect.signature(function)
    assert set(signature.parameters) - {"self"} <= set(re.findall(r"^    (\w+): ", text, re.M))
    assert ("Returns:" in text) == (signature.return_annotation is not None)
    example = doctest.DocTestParser().get_doctest(text, {}, function.__name__, None, None)
    failed, tried = doctest.DocTestRunner().run(example)
    assert (failed, tried > 0) == (0, True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
