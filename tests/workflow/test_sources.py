"""The digests by which the workflow sees edits under src/."""

import pytest

from twoslice_experiments import sources

FILES = {
    "trials/__init__.py": "",
    "trials/trial.py": "import trials.checks\nfrom library import direct",
    "trials/checks.py": "import library.unrelated",
    "library/__init__.py": "",
    "library/direct.py": "def work():\n    from .late import x",
    "library/late.py": "x = 1",
    "library/unrelated.py": "",
    "library/model.yaml": "",
}


@pytest.mark.parametrize(
    ("edited", "changes"),
    [
        ("trials/trial.py", True),
        ("library/direct.py", True),
        ("library/late.py", True),
        ("library/model.yaml", True),
        ("library/unrelated.py", False),
        ("trials/checks.py", False),
    ],
)
def test_a_digest_follows_imports_and_nothing_else(tmp_path, monkeypatch, edited, changes):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sources, "SOURCE", tmp_path)
    monkeypatch.setattr(sources, "PACKAGES", ("library", "trials"))
    monkeypatch.setattr(sources, "CHECKS", ("trials.checks",))
    monkeypatch.setattr(sources, "_import_graph", sources._import_graph.__wrapped__)
    before = sources.code_hash("trials.trial", "library/*.yaml")
    (tmp_path / edited).write_text(f"{FILES[edited]}\n# edited")
    assert (sources.code_hash("trials.trial", "library/*.yaml") != before) == changes


def test_the_patterns_find_the_models_and_the_networks():
    assert len(list(sources.SOURCE.glob(sources.MODEL_FILES))) >= 2
    assert len(list(sources.SOURCE.glob(sources.NETWORK_FILES))) == 10
