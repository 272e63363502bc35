"""Reports, notebook HTML and the files that they are written to."""

import html
import json
import os
import pickle
import re
import shlex
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import thetahat as th
from thetahat.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
ODD = "<script>alert(1)</script> $a^$ {{7*7}} 数"
FANS = ["fit", "weibull", "fans.csv", "-x", "hours", "--event", "failed"]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)
        self.code = html.unescape("".join(re.findall(r"<pre><code>(.*?)</code>", source, re.DOTALL)))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data


def read(path):
    return Page(Path(path).read_text(encoding="utf-8"))


def run(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def fans_report(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "fans.html"
    words = [word if word != "fans.csv" else str(EXAMPLES / word) for word in FANS]
    assert run(*words, "--quantile", "0.1", "--report", str(path)).exit_code == 0
    return path


def test_a_report_has_every_part_and_fetches_nothing(fans_report):
    page = read(fans_report)
    for words in ("A maximum was found", "26,300", "quantile(0.1)", "Kaplan-Meier", "Anderson-Darling", "The score"):
        assert words in page.text
    assert {"svg", "math"} <= set(page.tags)
    assert not {"script", "link", "img", "image", "iframe"} & set(page.tags)
    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    assert {value for name, value in page.attributes if name.endswith(("href", "src"))} <= {f"#{each}" for each in ids}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_the_page_fits_a_phone_a_desk_and_a_sheet(fans_report, tmp_path):
    # The report allows no script, so a page around it does the measuring.
    frames = "".join(
        f'<iframe style="width: {width}px; border: 0" srcdoc="{html.escape(fans_report.read_text("utf-8"))}"></iframe>'
        for width in (360, 680, 1200)
    )
    measure = """onload = () => document.body.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(
        ({contentDocument: page}) => ({
            spill: page.documentElement.scrollWidth - page.documentElement.clientWidth,
            plots: [...page.querySelectorAll("svg")].map(each => each.getBoundingClientRect().width),
            clipped: [...page.querySelectorAll(".wide, .derivation div")].filter(
                each => each.scrollWidth > each.clientWidth + 1).length,
            stacked: [...page.querySelectorAll("mfrac")].every(({children: [top, bottom]}) =>
                top.getBoundingClientRect().bottom <= bottom.getBoundingClientRect().top),
        })))"""
    Path("frames.html").write_text(f'<meta charset="utf-8"><body>{frames}<script>{measure}</script>', "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        shutil.which("chromium"),
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path / 'own'}",
    ]
    done = subprocess.run([*command, (tmp_path / "frames.html").as_uri()], capture_output=True, text=True, timeout=120)
    phone, sheet, desk = json.loads(re.search(r"<body>(.*)</body>", done.stdout)[1])
    for found in (phone, sheet, desk):
        assert (found["spill"], found["stacked"], len(found["plots"])) == (0, True, 5)
        assert min(found["plots"]) > 300
    assert sheet["clipped"] == desk["clipped"] == 0


def test_the_command_is_quoted_for_a_shell():
    words = ["regress", "binomial", "menarche.csv", "reached ~ age", "--trials", "girls", "--report", "it's; a.html"]
    assert run(*words).exit_code == 0
    page = read("it's; a.html")
    assert shlex.split(page.code) == ["thetahat", *words]
    assert "odds ratio" in page.text


@pytest.mark.parametrize(
    "make",
    [
        lambda: th.fit("exponential", "hours", data=th.File("fans.csv", header=1), event="failed", truncated_below=10),
        lambda: th.fit_groups("poisson", "deaths", by=["corps"], data=Path("horse_kicks.csv"))["XI"],
        lambda: th.compare("metres", data="sea_levels.csv", families=["normal", "gumbel"]).best,
        lambda: th.regress("gamma", "metres ~ year", "sea_levels.csv", fixed={"shape": 300.0}, sandwich=True),
        lambda: th.fit("normal", interval=([1, 2, 4], [2, 5, np.inf])),
        lambda: th.fit(th.Family("own", params={"r": "(0, inf)"}, support="(0, inf)", pdf="r*exp(-r*x)"), [1, 2.5]),
    ],
)
def test_the_call_makes_the_same_fit(make):
    from thetahat.render.call import call_text

    fit = make()
    call = call_text(pickle.loads(pickle.dumps(fit))._origin)
    assert eval(call, {"th": th}).params == fit.params


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: th.fit("binomial", 0, trials=20), "The maximum is on an edge"),
        (lambda: th.fit("exponential", [5.0, 7], event=[0, 0]), "There is no maximum"),
        (lambda: th.regress("normal", "y ~ a + b", {"y": [1, 3, 2], "a": [1, 2, 3], "b": [2, 4, 6]}), "cannot tell"),
        (lambda: th.compare([2.5, 2.5], families=["normal"]), "No family has an estimate"),
        (lambda: th.fit("poisson", [0] * 30 + [9] * 10), "failed a check"),
    ],
)
def test_every_verdict_has_a_report(make, words):
    page = read(make().report("out.html"))
    assert words in page.text
    assert "result = th." in page.code


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text():
    fits = th.fit_groups("exponential", ODD, by="</title>", data={ODD: [1.0, 2, 3, 4], "</title>": [ODD, "\x1b"] * 2})
    for page in (read(fits.report("out.html")), Page(fits._repr_html_()), Page(fits[ODD]._repr_html_())):
        assert "script" not in page.tags
        assert ODD in page.text
        assert "\x1b" not in page.text


def test_each_result_shows_in_a_notebook_what_it_prints():
    x = np.random.default_rng(1).exponential(size=30)
    fit, groups = th.fit("weibull", x), th.fit_groups("exponential", x, by=x > 1)
    line = th.regress("normal", "y ~ x", {"y": x, "x": np.arange(30)})
    results = [fit, fit.mean(), fit.check(), fit.bootstrap(50, 1), groups, groups.mean(), line, line.predict({"x": 1})]
    results += [th.lr_test(th.fit("exponential", x), fit), th.compare(x, families=["gamma"])]
    results += [
        th.grid_search(lambda a: -a * a, {"a": [-1, 0]}),
        th.study("poisson", at={"rate": 1}, n=5, replicates=9),
    ]
    for result in results:
        text = Page(result._repr_html_()).text
        assert all(word in text for word in repr(result).split())
    assert "math" in Page(th.derive("exponential")._repr_html_()).tags


def test_the_input_is_never_overwritten(monkeypatch):
    before = Path("fans.csv").read_bytes()
    Path("link.svg").symlink_to("fans.csv")
    shutil.copy("menarche.csv", "new.csv")
    predict = ["regress", "binomial", "menarche.csv", "reached ~ age", "--trials=girls", "--predict=new.csv"]
    for words in ([*FANS, "--report=./fans.csv"], [*FANS, "--plot=link.svg"], [*predict, "--report=new.csv"]):
        result = run(*words)
        assert (result.exit_code, result.stdout) == (2, "")
        assert "is the input" in result.stderr
    fit, groups = (
        th.fit("exponential", "hours", data="fan*.csv"),
        th.fit_groups("exponential", by="failed", data="fans.csv"),
    )
    results = [fit, fit.bootstrap(9), groups, groups["yes"], th.compare("hours", data="fans.csv", families=["normal"])]
    results += [th.regress("normal", "hours ~ failed", "fans.csv")]
    Path("below").mkdir()
    monkeypatch.chdir("below")
    for result in results:
        with pytest.raises(th.InputError, match="is the input"):
            result.report("../fans.csv")
    assert Path("../fans.csv").read_bytes() == before


def test_a_failed_write_leaves_the_old_file_and_nothing_else(monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    Path("out.html").write_text("old")
    names = set(Path().iterdir())
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(th.InputError, match="No space left"):
        th.compare([2.5, 2.5], families=["normal"]).report("out.html")
    assert (Path("out.html").read_text(), set(Path().iterdir())) == ("old", names)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--plot=a.txt"], "must end in .png"),
        (["--report=absent/a.html"], "no folder absent"),
        (["--report=."], "is a folder"),
        (["--kind=survival"], "give that too"),
        (["--plot=a.svg", "--report=a.svg"], "the same file"),
        (["--plot=a.svg", "--report=a.html", "--kind=pie"], "Its kinds are"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(words, message):
    result = run(*FANS, *words)
    assert (result.exit_code, result.stdout, list(Path().glob("a.*"))) == (2, "", [])
    assert message in result.stderr


@pytest.mark.parametrize(
    ("words", "title"),
    [
        ([*FANS, "--kind=likelihood:scale"], "Profile log-likelihood of scale"),
        (["fit", "poisson", "horse_kicks.csv", "-x", "deaths", "--by", "corps"], "poisson rate by corps"),
        (["compare", "sea_levels.csv", "-x", "metres", "--families=gumbel,normal", "--kind=ranking"], "ranked by AIC"),
    ],
)
def test_the_chosen_plot_is_saved_beside_the_usual_output(words, title):
    result = run(*words, "--plot=a.svg", "--format=json")
    assert json.loads(result.stdout)["format_version"]
    assert title in Path("a.svg").read_text()
