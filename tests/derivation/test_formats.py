import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import thetahat as th
from thetahat.cli import main

ODD = r"<b>50% $_{\input} & [a](b) #θ"


@pytest.fixture(scope="module")
def odd():
    """A family and a parameter with names that mean something in every format."""
    family = th.Family(ODD, params={"_θ_数": "(0, inf)"}, support="(0, ∞)", pdf="_θ_数 * exp(-_θ_数 * x)")
    return th.fit(family, [1, 2, 4]).explain()


def test_markdown_has_displayed_mathematics():
    derivation = th.fit("bernoulli", [1] * 7 + [0] * 5).explain()
    assert "$$\n\\frac{7}{p} - \\frac{5}{1 - p} = 0\n$$" in derivation.to_markdown()
    assert derivation._repr_markdown_() == derivation.to_markdown()


def test_html_is_mathml_with_nothing_to_fetch():
    page = ElementTree.fromstring(th.fit("gamma", [1, 2, 4]).explain().to_html().replace("&pi;", "π"))
    assert {"math", "mfrac", "mover", "table"} <= {element.tag for element in page.iter()}
    assert not any({"src", "href"} & element.attrib.keys() for element in page.iter())


def test_users_names_stay_text(odd):
    page = ElementTree.fromstring(odd.to_html())
    assert ODD in page.find("h3").text
    assert "_θ_数" in [element.text for element in page.iter("mi")]
    assert r"\input" not in odd.to_latex()
    assert "<b>" not in odd.to_markdown()
    assert "](" not in odd.to_markdown()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(odd, tmp_path):
    censored = th.fit("weibull", [1, 2, 4, 7], event=[1, 1, 0, 1]).explain()
    body = censored.to_latex() + th.derive("binomial").to_latex() + r"\end{document}"
    (tmp_path / "page.tex").write_text(odd.to_latex(document=True).replace(r"\end{document}", body), "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("derive gamma --fix shape=2", "rate_hat = 2*n/sum(x_i)"),
        ("derive --pdf g/(1+x)^(g+1) --param g=(0,inf) --support (0,inf)", "g_hat = n/sum(log(1 + x_i))"),
        ("derive poisson --format markdown", "#### 1. The model"),
        ("derive poisson --format latex", r"\begin{document}"),
        ("fit binomial --values 3,6,1 --trials 5,8,4 --explain", "10/17"),
    ],
)
def test_the_command_line(arguments, expected):
    result = CliRunner().invoke(main, arguments.split())
    assert result.exit_code == 0
    assert expected in result.stdout


def test_json_and_exit_statuses():
    record = json.loads(CliRunner().invoke(main, ["derive", "poisson", "--format", "json"]).stdout)
    assert (record["format_version"], record["closed_form"], record["steps"][0]["title"]) == (1, True, "The model")
    result = CliRunner().invoke(main, ["fit", "normal", "--values", "2,2", "--explain", "--format", "json"])
    assert result.exit_code == 3
    assert json.loads(result.stdout)["derivation"]["steps"][-1]["title"] == "The result"
    assert CliRunner().invoke(main, ["derive", "poisson", "--fix", "rate=x"]).exit_code == 2
