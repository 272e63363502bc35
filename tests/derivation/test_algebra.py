import sys

import numpy as np
import pytest
import sympy as sp

import thetahat as th
from thetahat.derivation import translate as translation
from thetahat.derivation.budget import attempt
from thetahat.derivation.evaluate import Data
from thetahat.derivation.signs import Signs, sweep
from thetahat.symbolic.algebra import lift
from thetahat.symbolic.language import FUNCTIONS, express

P, Y = sp.symbols("p y", real=True)


def test_endless_algebra_is_stopped():
    def endless():
        while True:
            sp.Symbol("a") + sp.Dummy()

    tracer = sys.gettrace()
    assert attempt(endless, 10_000) is None
    # Inner attempts draw on the outer budget, so a loop of them ends too.
    assert attempt(lambda: [(attempt(endless), sp.Dummy()) for _ in range(10**9)], 10_000) is None
    assert attempt(lambda: sp.factor(P**2 - 1)) == (P - 1) * (P + 1)
    assert sys.gettrace() is tracer


@pytest.mark.parametrize("formula", ["9^9^9^9", "(2*p)^(10^9)", "exp(10^9 * log(2))", "(10^9)!", "gamma(9999)^9999"])
def test_huge_numbers_are_not_worked_out(formula):
    assert attempt(lambda: translation.translate(formula, {"p": P}, {})) is None


@pytest.mark.parametrize("name", sorted(filter(str.isidentifier, translation._FUNCTIONS)))
def test_each_function_means_what_it_does_in_the_engine(name):
    values = {"a": 0.7, "b": 0.4, "c": 1.6}
    if name in ("zeta", "log1mexp"):
        values["a"] = 2.5 if name == "zeta" else -0.5
    formula = f"{name}({', '.join(list(values)[: FUNCTIONS[name][0] or 2])})"
    symbols = {key: sp.Symbol(key, real=True) for key in values}
    ours = Data({}, {symbols[key]: value for key, value in values.items()})
    expected = express(formula, {key: lift(value) for key, value in values.items()}).constant
    assert ours.value(translation.translate(formula, symbols, {})) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("expression", "sign"),
    [(P - 1, -1), (sp.log(P), -1), (1 / P - 1 / (1 + P), 1), (P - sp.S.Half, None), (Y * P, None), (-(Y**2) / P, -1)],
)
def test_signs_are_proved_or_left_open(expression, sign):
    assert Signs({P: sweep(sp.S.Zero, sp.S.One)})(expression) == sign


def test_algebra_that_disagrees_with_the_engine_is_not_shown(monkeypatch):
    monkeypatch.setitem(translation._FUNCTIONS, "exp", lambda u: sp.exp(2 * u))
    derivation = th.fit("exponential", [1, 2]).explain()
    assert not derivation.closed_form
    assert "2*rate" not in str(derivation)


def test_a_function_with_no_symbolic_form_leaves_the_numerical_steps():
    logpdf = "-deviance(x, log(t)) - log_factorial_rest(x)"
    family = th.Family("mine", params={"t": "(0, inf)"}, support="0, 1, ...", logpdf=logpdf)
    text = str(th.fit(family, np.array([1, 2, 6])).explain())
    assert "sum(d/dt log(P(x_i)))" in text
    assert "t_hat = 3" in text
    with pytest.raises(th.InputError, match="no formula"):
        th.derive(family)
