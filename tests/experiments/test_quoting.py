import shutil

import pandas as pd
import pytest

from twoslice_experiments.quoting import TABLES, contest, filled_pages, row


def pages_after(tmp_path, name, rows, column, value):
    tables = shutil.copytree(TABLES, tmp_path / "tables")
    table = pd.read_csv(tables / f"{name}.csv")
    table.loc[table.eval(rows), column] = value
    table.to_csv(tables / f"{name}.csv", index=False)
    return filled_pages(tables)


def test_the_pages_quote_the_published_tables():
    for page, text in filled_pages().items():
        assert page.read_text("utf-8") == text, "run `make pages`"


def test_a_renewed_figure_reaches_both_pages(tmp_path):
    ours = "case == 'ETTh1' and method == 'forecast'"
    pages = pages_after(tmp_path, "real_forecasts", ours, "squared_error", 7.654)
    assert [text.count("| 7.654 |") for text in pages.values()] == [1, 1]


def test_a_sentence_that_a_renewed_figure_contradicts_is_refused(tmp_path):
    with pytest.raises(ValueError, match="contradict"):
        pages_after(tmp_path, "real_links", "method == 'learn'", "average_precision", 0.001)


@pytest.mark.parametrize("method", ["learn", "no such method"])
def test_a_figure_comes_from_exactly_one_row(method):
    with pytest.raises(LookupError, match="real_links has"):
        row(TABLES, "real_links", method=method)


def test_the_best_cells_as_printed_are_bold():
    assert contest([0.501, 0.2, 0.499], ".2f") == "**0.50** | 0.20 | **0.50**"
    assert contest([0.501, 0.2], ".0%", "min") == "50% | **20%**"
