"""Compositions written as text."""

import pytest

import thetahat as th


def test_text_is_the_call():
    family = th.mixture(th.truncated("normal", below=-1.5), th.logged("normal", base=10), shared=["mean", "sd"])
    assert family.name == "mixture(truncated(normal, below=-1.5), logged(normal, base=10), shared=[mean, sd])"
    assert th.fit(family.name, [1, 2, 3], fixed={"mean": 1, "sd": 1}).family is family
    assert th.fit(" Mixture( 'normal',2 ) ", [1, 2, 4, 8]).family is th.mixture("normal", "normal")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mixture(normal, 0)", "2 to 10 components, not 0"),
        ("mixture(normal, 1000000000)", "2 to 10 components"),
        ("mixture(normal, 2.5)", "not 2.5"),
        ("mixture(normal, poisson)", "probabilities to densities"),
        ("mixture(normal, 2, shared=scale)", "no parameter of normal"),
        ("mixture(normal, 2, shared=[mean, sd])", "one and the same"),
        ("mixture(mixture(normal, 10), 10)", "the limit is 60"),
        ("mixture(normal, 2", "Expected ',' or"),
        ("mixture(nromal, 2)", "nearest is 'normal'"),
        ("mixture(von_mises, 2)", "angles"),
        ("cure(poisson)", "poisson has counts"),
        ("cure(cure(weibull))", "p_cure already"),
        ("shifted(normal)", "no fixed lower end"),
        ("zero_inflated(gamma)", "use hurdle"),
        ("hurdle(normal)", "can be negative"),
        ("truncated(normal)", "give below="),
        ("truncated(normal, below=2, above=1)", "at most one value"),
        ("truncated(normal, 1)", "takes one family"),
        ("logged(normal, base=1)", "above 1"),
        ("negated(" * 100 + "normal" + ")" * 100, "nested"),
        ("cure(weibull, x=1)", "takes no x="),
        ("exec(print)", "makes no family"),
        ("cure(weibull) + 1", "nothing more"),
        ("weibull3", r"shifted\(weibull\)"),
        ("lp3", "log_pearson3"),
    ],
)
def test_bad_text_names_the_cause(text, message):
    with pytest.raises(th.InputError, match=message):
        th.fit(text, [1, 2, 3])
