"""The examples of the README and the manual run, and print what is shown.

A page's `python` blocks share a namespace. In `sh` and `console` blocks the `thetahat` commands are run, and must exit
with 0 or as a comment `# exit status 3` says. A `text` or `json` block is an excerpt of what the example before it
printed, as are the lines after a `$ thetahat` prompt; a line `...` stands for what is left out.
"""

import contextlib
import io
import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner
from matplotlib import pyplot

from thetahat.cli import main

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^(\$ )?(?:\S*/)?thetahat (.*)\n((?(1)(?:(?!\$ ).*\n)*))", re.MULTILINE)
PAGES = {
    path.relative_to(ROOT).as_posix(): blocks
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if (blocks := BLOCK.findall(path.read_text("utf-8")))
}


def run_python(code, namespace, page):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(compile(code, page, "exec"), namespace)
    return output.getvalue()


def run_commands(block):
    printed = ""
    for _, line, shown in COMMAND.findall(block.replace("\\\n", " ")):
        result = CliRunner().invoke(main, shlex.split(line, comments=True), catch_exceptions=False)
        expected = re.search(r"# exit status (\d)", line)
        assert result.exit_code == (int(expected[1]) if expected else 0), f"thetahat {line}\n{result.output}"
        assert_shown(shown, result.output)
        printed += result.output
    return printed


def assert_shown(excerpt, printed):
    """Each line is there, in order and in whole words, however the text is wrapped."""
    rest = f" {' '.join(printed.split())} "
    for line in excerpt.splitlines():
        if line.strip() not in ("", "..."):
            _, found, rest = rest.partition(f" {' '.join(line.split())} ")
            assert found, f"The page shows\n{line}\nbut the example prints\n{printed}"
            rest = " " + rest


@pytest.mark.parametrize("page", PAGES)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    namespace, printed = {}, None
    for language, block in PAGES[page]:
        if language == "python":
            printed = run_python(block, namespace, page)
        elif language in ("sh", "console"):
            printed = run_commands(block)
        elif language in ("text", "json") and printed is not None:  # before any example, it is a diagram
            assert_shown(block, printed)
    pyplot.close("all")


@pytest.mark.parametrize("excerpt", ["shape 1.0", "scale 3\nshape 1.06", "rate 2"])
def test_an_excerpt_that_is_cut_reordered_or_stale_is_caught(excerpt):
    with pytest.raises(AssertionError):
        assert_shown(excerpt, "shape  1.06\nscale  3")
