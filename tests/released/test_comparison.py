"""The comparison finds what would break a program, and nothing else."""

import pytest
from released.comparison import differences

RELEASED = {
    "steps.csv": "time,state,p\n1700000000,fine,0.25\n1700000060,worn,\n",
    "values.json": '{"names": {"learn": true}, "score": -12.5}',
    "model.yaml": "format: 1\nvariance: 2.0\n",
}


@pytest.fixture
def faults_of(tmp_path):
    def compare(files):
        for folder, texts in {"released": RELEASED, "current": files}.items():
            (tmp_path / folder).mkdir()
            for name, text in texts.items():
                (tmp_path / folder / name).write_text(text)
        return list(differences(tmp_path / "released", tmp_path / "current"))

    return compare


def edited(old, new):
    files = {name: text.replace(old, new) for name, text in RELEASED.items()}
    assert files != RELEASED
    return files


BREAKS = {
    "dropped column": RELEASED | {"steps.csv": "time,state\n1700000000,fine\n1700000060,worn\n"},
    "reordered columns": RELEASED
    | {"steps.csv": "state,time,p\nfine,1700000000,0.25\nworn,1700000060,\n"},
    "dropped row": edited("1700000060,worn,\n", ""),
    "moved cell": edited("0.25", "0.250001"),
    "emptied cell": edited("0.25", ""),
    "cell that is no number": edited("0.25", "nan"),
    "moved time": edited("1700000060", "1700000061"),
    "other label": edited("worn", "fine"),
    "moved value": edited("-12.5", "-12.5001"),
    "dropped name": edited('"learn": true', ""),
    "other format": edited("format: 1", "format: 2"),
    "new key in a model": edited("format: 1", "format: 1\ntrend: 0"),
    "dropped file": {name: text for name, text in RELEASED.items() if name != "model.yaml"},
}
ADDITIONS = {
    "appended column": RELEASED
    | {"steps.csv": "time,state,p,error\n1700000000,fine,0.25,1\n1700000060,worn,,2\n"},
    "rounding": edited("0.25", "0.2500000000001"),
    "new name": edited('"learn": true', '"fit": true, "learn": true'),
    "new file": RELEASED | {"factors.csv": "factor\n"},
}


@pytest.mark.parametrize("change", BREAKS)
def test_a_break_is_found(change, faults_of):
    assert len(faults_of(BREAKS[change])) == 1


@pytest.mark.parametrize("change", ADDITIONS)
def test_an_addition_passes(change, faults_of):
    assert faults_of(ADDITIONS[change]) == []
