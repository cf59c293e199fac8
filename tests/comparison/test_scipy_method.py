"""`scipy_method` through the hosts that call it."""

import numpy as np
import pytest
from scipy import optimize

import anneal

CENTRE = np.array([1.3, -2.1])


def rastrigin(x, centre=CENTRE):
    return float(np.sum((x - centre) ** 2 + 10 - 10 * np.cos(2 * np.pi * (x - centre))))


def minimize(function=rastrigin, options=None, **keywords):
    options = {"rng": 0} | (options or {})
    return optimize.minimize(
        function, [4, 4], method=anneal.scipy_method, options=options, **keywords
    )


@pytest.mark.parametrize(
    "keywords",
    [
        {"bounds": [(-5, 5), (None, 5)], "tol": 1e-8},
        {"bounds": optimize.Bounds(-5, 5), "args": (CENTRE,), "jac": "2-point"},
        {"options": {"box": [(-5, 5)] * 2}},
        {},
    ],
)
def test_it_finds_the_global_minimum(keywords):
    result = minimize(**keywords)
    assert result.success
    np.testing.assert_allclose(result.x, CENTRE, atol=1e-4)


def test_a_gradient_and_a_constraint_arrive():
    constraint = {"type": "ineq", "fun": lambda x: x[0] - 1}
    result = minimize(lambda x: (x @ x, 2 * x), jac=True, constraints=constraint)
    np.testing.assert_allclose(result.x, [1, 0], atol=1e-4)


def test_both_styles_of_callback_work():
    def stop(intermediate_result):
        raise StopIteration

    points = []
    minimize(callback=points.append, options={"maxfev": 100})
    assert points[-1].shape == (2,)
    assert minimize(callback=stop).status == anneal.Status.CALLBACK


@pytest.mark.parametrize(("options", "calls"), [({"maxfev": 70}, 70), ({"maxiter": 100}, 49)])
def test_scipys_limits_hold(options, calls):
    result = minimize(options=options)
    assert (result.nfev, result.success) == (calls, True)


def test_an_unknown_option_warns_as_in_scipy():
    with pytest.warns(optimize.OptimizeWarning, match="gtol"):
        minimize(options={"gtol": 1e-3, "max_evals": 20})
    with pytest.raises(TypeError, match="Two options set rng"):
        minimize(options={"seed": 1})


def test_basinhopping_adds_up_its_runs():
    local = {"method": anneal.scipy_method, "options": {"max_evals": 400, "rng": 0}}
    result = optimize.basinhopping(rastrigin, [4, 4], niter=2, minimizer_kwargs=local, rng=0)
    assert (result.nfev, result.minimization_failures) == (1200, 0)
    assert result.fun < 1e-6


def test_lmfit_gets_the_frequency_that_its_own_method_misses():
    lmfit = pytest.importorskip("lmfit")
    times = np.linspace(0, 10, 60)

    def fit(method, **limit):
        limited = {"value": 1, "min": 0, "max": 8}
        start = lmfit.create_params(height=limited, rate=limited)
        fitter = lmfit.Minimizer(
            lambda p: p["height"] * np.sin(p["rate"] * times) - 2 * np.sin(5.3 * times), start
        )
        return fitter.scalar_minimize(method=method, **limit)

    def seeded(*args, **keywords):
        return anneal.scipy_method(*args, **keywords, rng=0)

    result = fit(seeded)
    assert not result.aborted
    assert not fit(seeded, max_nfev=100).aborted
    assert result.params.valuesdict() == pytest.approx({"height": 2, "rate": 5.3}, abs=1e-4)
    assert abs(fit("BFGS").params["rate"] - 5.3) > 1
