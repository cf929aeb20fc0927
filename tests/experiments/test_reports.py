from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from snakemake.utils import update_config

from twoslice import InputError
from twoslice_experiments.config import check_config
from twoslice_experiments.decoding.trials import accuracies
from twoslice_experiments.tables import P_VALUE, Bold, ReportTable, number

ROOT = Path(__file__).parents[2]


def config_with(override):
    config = yaml.safe_load((ROOT / "config" / "paper.yaml").read_text())
    update_config(config, override)
    return check_config(config)


@pytest.mark.parametrize("name", ["paper", "quick", "server", "smoke"])
def test_the_configs_are_valid(name):
    assert config_with(yaml.safe_load((ROOT / "config" / f"{name}.yaml").read_text())).name == name


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ({"structure": {"networks": ["alarn"]}}, "did you mean 'alarm'"),
        ({"structure": {"sedes": 3}}, "structure.sedes: unknown key"),
        ({"structure": {"alpha": 5}}, "structure.alpha"),
        ({"decoding": {"groups": [2, 3]}}, "must include 1"),
        ({"benchmarks": {"peers": {"learners": ["flopp"]}}}, "did you mean 'flop'"),
        ({"benchmarks": {"scaling": {"network": "alarn"}}}, "scaling.network: no network"),
        ({"structure": {"longer": [{"network": "pig", "max_tests": 1}]}}, "did you mean 'pigs'"),
        ({"name": "reference"}, "published copy"),
    ],
)
def test_a_faulty_config_names_the_key(override, message):
    with pytest.raises(InputError, match=message):
        config_with(override)


def test_tuple_accuracy_counts_overlapping_windows():
    found = accuracies(np.array([0, 0, 0, 1, 0]), np.zeros(5))
    assert found == {"hamming": 4 / 5, "tuple2": 2 / 4, "tuple3": 1 / 3, "zero_one": 0}


def test_text_stays_text_in_tables(tmp_path):
    files = [tmp_path / name for name in ("t.csv", "t.md", "t.tex", "t.html")]
    ReportTable("5%", pd.DataFrame(), ["a|b", "x_1"], [["<b>", Bold("$x$")]]).save(*files)
    assert r"| a\|b | x_1 |" in files[1].read_text()
    assert r"| \<b> | **\$x\$** |" in files[1].read_text()
    assert "<td>&lt;b&gt;</td>\n<td><strong>$x$</strong></td>" in files[3].read_text()
    assert r"\textless{}b\textgreater{} & \textbf{\$x\$}" in files[2].read_text()
    assert "\\caption{5\\%}\n\\label{tab:t}" in files[2].read_text()


def test_no_p_value_is_printed_as_zero():
    assert [number(p, P_VALUE) for p in (0.00195, 4e-5)] == ["0.0019", "< 0.0001"]


def test_no_source_stands_twice():
    assert pd.read_csv(ROOT / "config/sources.csv").file.is_unique
