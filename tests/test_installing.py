import ast
import os
import re
import shlex
import subprocess
import sys
import tarfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def python(code, **options):
    return run(sys.executable, "-c", code, **options)


def test_the_project_has_no_symbolic_link():
    """Archives drop them, and git on Windows checks them out as text."""
    links = []
    for folder, folders, files in os.walk(ROOT):
        folders[:] = set(folders) - {".git", ".venv", ".cache", ".snakemake"}
        links += [path for name in folders + files if (path := Path(folder, name)).is_symlink()]
    assert links == []


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    run(sys.executable, "-m", "hatchling", "build", "--target", "sdist", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.tar.gz"))


@pytest.fixture(scope="module")
def site(sdist, tmp_path_factory):
    """Where the wheel that is built from the sdist is installed, without its dependencies."""
    folder = tmp_path_factory.mktemp("installed")
    pip, alone = (sys.executable, "-m", "pip"), ("--no-deps", "--no-index", "--no-cache-dir")
    run(*pip, "wheel", *alone, "--no-build-isolation", sdist, cwd=folder)
    run(*pip, "install", *alone, "--target", "site", *folder.glob("*.whl"), cwd=folder)
    return folder / "site"


def as_a_user(site, folder):
    """PYTHONPATH comes before the editable install of the clone."""
    ours = ("TWOSLICE_COMPILE", "NUMBA_CACHE_DIR")
    usual = {name: value for name, value in os.environ.items() if name not in ours}
    return {"cwd": folder, "env": usual | {"PYTHONPATH": str(site)}}


def test_the_sdist_has_the_source_and_no_more(sdist):
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    source = (path for path in ROOT.glob("src/**/*") if "__pycache__" not in path.parts)
    expected = {path.relative_to(ROOT).as_posix() for path in source if path.is_file()}
    expected |= {"README.md", "CHANGELOG.md", "CITATION.cff", "LICENSE"}
    assert names == expected | {"pyproject.toml", "PKG-INFO", ".gitignore"}


def test_the_readmes_commands_run_from_the_installed_wheel(site, tmp_path):
    user, readme = as_a_user(site, tmp_path), (ROOT / "README.md").read_text("utf-8")
    home = python("import twoslice; print(*twoslice.__path__)", **user)
    assert home.strip() == str(site / "twoslice")
    for language, text in re.findall(r"```(console|python)\n(.*?)```", readme, re.S):
        if language == "python":
            python(text, **user)
        else:
            for program, *arguments in map(shlex.split, text.splitlines()):
                run(site / "bin" / program, *arguments, **user)
    written, ours = tmp_path.glob("examples/*"), ROOT.glob("src/twoslice/examples/*")
    assert {file.name for file in written} == {file.name for file in ours}
    assert (tmp_path / "out/steps.csv").is_file()


def test_the_installed_wheel_has_the_experiments_and_needs_no_snakemake(site, tmp_path):
    found = python(
        "import sys; sys.modules['snakemake'] = None\n"
        "import twoslice; [getattr(twoslice, name) for name in twoslice.__all__]\n"
        "from twoslice_experiments.decoding.trials import paper_model\n"
        "from twoslice_experiments.structure.bases import base_network, stored_networks\n"
        "print(twoslice.__file__, len(stored_networks()), base_network('alarm').size)\n"
        "print(paper_model('season').class_variable, len(paper_model('finances').discrete) > 0)",
        **as_a_user(site, tmp_path),
    )
    assert found.split() == [str(site / "twoslice/__init__.py"), "10", "37", "season", "True"]


def test_help_loads_no_numerical_library():
    loaded = python("import sys, twoslice.cli.app; print(*sys.modules)").split()
    assert "typer" in loaded
    assert {"numpy", "numba", "pandas", "matplotlib"}.isdisjoint(loaded)


def test_the_conda_environment_has_all_that_jobs_import():
    """Snakemake would otherwise lend a job the host's copy, without a word."""
    no_job_imports = ("exchange.py", "quoting.py", "sources.py")
    files = [*ROOT.glob("scripts/*.py"), *ROOT.glob("src/**/*.py")]
    nodes = [
        node
        for file in files
        if "cli" not in file.parts and file.name not in no_job_imports
        for node in ast.walk(ast.parse(file.read_bytes()))
    ]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    ours = {"twoslice", "twoslice_experiments"}
    outside = {name.split(".")[0] for name in modules} - ours - sys.stdlib_module_names
    packages = packages_distributions()
    needed = {packages[name][0].lower().replace("_", "-") for name in outside}
    text = (ROOT / "envs/environment.yaml").read_text().replace("-base=", "=")
    assert "numba" in needed
    assert needed - set(re.findall(r"- ([\w-]+)", text)) == set()
