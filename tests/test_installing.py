import ast
import os
import re
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parent.parent


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_works_outside_the_clone_and_without_snakemake(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        names = set(wheel.namelist())
    assert {f"twoslice/examples/{file.name}" for file in ROOT.glob("examples/*")} <= names
    assert "twoslice_experiments/__init__.py" in names
    assert not any(name.startswith("twoslice/experiments/") for name in names)
    found = python(
        "import sys; sys.modules['snakemake'] = None\n"
        "import twoslice; [getattr(twoslice, name) for name in twoslice.__all__]\n"
        "from twoslice_experiments.decoding.trials import paper_model\n"
        "from twoslice_experiments.structure.bases import base_network, stored_networks\n"
        "print(twoslice.__file__, len(stored_networks()), base_network('alarm').size)\n"
        "print(paper_model('season').class_variable, len(paper_model('finances').discrete) > 0)",
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": "site"},
    )
    assert found.split() == [
        str(tmp_path / "site/twoslice/__init__.py"),
        "10",
        "37",
        "season",
        "True",
    ]


def test_help_loads_no_numerical_library():
    loaded = python("import sys, twoslice.cli.app; print(*sys.modules)").split()
    assert "typer" in loaded
    assert {"numpy", "numba", "pandas", "matplotlib"}.isdisjoint(loaded)


def test_the_conda_environment_has_all_that_jobs_import():
    """Snakemake would otherwise lend a job the host's copy, without a word."""
    no_job_imports = ("exchange.py", "sources.py")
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
