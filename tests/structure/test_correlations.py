import numpy as np
import pytest
from naive import regression
from scipy import stats
from support.helpers import correlations_of

from twoslice.compute import parallel_map
from twoslice.compute.draws import fill_normal_quantiles, fill_uniform
from twoslice.structure.correlations import correlate
from twoslice.structure.independence import critical_correlation, critical_z, partial_correlation

RNG = np.random.default_rng(0)
DATA = RNG.standard_normal((60, 7)) @ RNG.standard_normal((7, 7))


def test_blocks_give_numpys_correlations_and_the_same_bits_on_any_threads():
    data = np.random.default_rng(0).standard_normal((40, 1100))
    one, three = (correlate(data, threads).matrix for threads in (1, 3))
    assert np.array_equal(one, three)
    np.testing.assert_allclose(one, np.corrcoef(data.T), atol=1e-12)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_correlations_do_not_depend_on_units(unit):
    np.testing.assert_allclose(correlations_of(DATA * unit).matrix, np.corrcoef(DATA.T))


@pytest.mark.parametrize("count", range(5))
def test_partial_correlation_is_that_of_residuals(count):
    given = np.arange(2, 2 + count)
    found = partial_correlation(correlations_of(DATA).matrix, 0, 1, given)
    assert found == pytest.approx(regression.partial_correlation(DATA, 0, 1, given))


def test_the_critical_correlation_has_the_p_value_alpha():
    critical = critical_correlation(critical_z(0.01), 50, 3)
    assert np.exp(regression.log_p_value(critical, 50, 3)) == pytest.approx(0.01)


def uniform(key, stream, first, count):
    fill_uniform(np.uint64(key), stream, first + np.arange(count), out := np.empty(count))
    return out


def test_draws_are_uniform_unrelated_and_independent_of_batches():
    draws = uniform(1, 0, 0, 50_000)
    assert stats.kstest(draws, "uniform").pvalue > 0.01
    for other in (uniform(2, 0, 0, 50_000), uniform(1, 1, 0, 50_000), uniform(1, 0, 1, 50_000)):
        assert abs(np.corrcoef(draws, other)[0, 1]) < 0.02
    assert np.array_equal(uniform(1, 0, 700, 9), draws[700:709])


def test_normal_quantiles_are_scipys():
    tails = np.logspace(-15, -1, 200)
    levels = np.concatenate([tails, np.linspace(0.01, 0.99, 500), 1 - tails])
    fill_normal_quantiles(levels, out := np.empty(len(levels)), np.empty(len(levels), np.uint32))
    np.testing.assert_allclose(out, stats.norm.ppf(levels), rtol=2e-9)


@pytest.mark.parametrize("threads", [1, 4])
def test_parallel_map_keeps_order_and_passes_errors_on(threads):
    assert parallel_map(abs, range(0, -50, -1), threads) == list(range(50))
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda piece: 1 / piece, range(-20, 20), threads)
