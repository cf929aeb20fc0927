import doctest
import inspect
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

import twoslice
from twoslice.cli.app import app

ROOT = Path(__file__).parent.parent


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/learning.md",
        "docs/categorical.md",
        "docs/decoding.md",
        "docs/model.md",
        "docs/forecasting.md",
        "docs/monitoring.md",
        "docs/real-data.md",
        "docs/unlabelled.md",
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("examples", "src"):
        Path(folder).symlink_to(ROOT / folder)
    blocks = re.findall(
        r"```(console|python|yaml)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S
    )
    assert blocks
    for language, text in blocks:
        if language == "python":
            exec(text, {})
        elif language == "yaml":
            Path("model.yaml").write_text(text)
            assert twoslice.load_model("model.yaml").variables
        else:
            for command in text.splitlines():
                result = CliRunner().invoke(
                    app, command.removeprefix("twoslice "), catch_exceptions=False
                )
                assert result.exit_code == 0, result.stderr


PUBLIC = [
    each
    for whole in (getattr(twoslice, name) for name in twoslice.__all__)
    for each in (whole, *vars(whole).values())
    if inspect.isfunction(each) and not each.__name__.startswith("_")
] + [twoslice.OnlineDecoder, twoslice.OnlineMonitor]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__qualname__)
def test_a_docstring_has_every_parameter_and_an_example_that_runs(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    text, signature = inspect.getdoc(function), inspect.signature(function)
    assert set(signature.parameters) - {"self"} <= set(re.findall(r"^    (\w+): ", text, re.M))
    assert ("Returns:" in text) == (signature.return_annotation is not None)
    example = doctest.DocTestParser().get_doctest(text, {}, function.__name__, None, None)
    failed, tried = doctest.DocTestRunner().run(example)
    assert (failed, tried > 0) == (0, True)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
