import ast
import re
import sys
import tomllib
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner

from thetahat.cli import main

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def modules_of(requirements):
    return {re.match(r"[\w-]+", each)[0].replace("scikit-", "sk").replace("-", "_") for each in requirements}


def imported_by_source():
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_the_source_imports_just_what_is_declared():
    extras = PROJECT["optional-dependencies"]
    declared = modules_of(PROJECT["dependencies"] + extras["dask"] + extras["sklearn"])
    assert set(imported_by_source()) - sys.stdlib_module_names - {"thetahat"} == declared


def test_the_version_is_the_packages_and_has_a_changelog_entry():
    assert CliRunner().invoke(main, ["--version"]).output == f"thetahat {PROJECT['version']}\n"
    assert f"## {PROJECT['version']}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("f", ["fit", "families"]),
        ("fit Wei", ["weibull"]),
        ("derive geo", ["geometric", "geometric_failures"]),
        ("study poi", ["poisson"]),
        ("families lom", ["lomax"]),
        ("regress poi", ["poisson"]),
        ("compare --families gamma,wei", ["gamma,weibull"]),
        ("fit weibull --ci b", ["bootstrap"]),
        ("fit weibull exa", ["file"]),
        ("regress poisson exa", ["file"]),
        ("fit weibull fans.csv --report o", ["file"]),
    ],
)
def test_completion(line, offered):
    *words, typed = line.split()
    items = ShellComplete(main, {}, "thetahat", "_THETAHAT_COMPLETE").get_completions(words, typed)
    assert [item.value if item.type == "plain" else item.type for item in items] == offered


def test_a_file_in_place_of_the_family_is_not_taken_for_a_misspelling():
    result = CliRunner().invoke(main, ["fit", "fans.csv"])
    assert result.exit_code == 2
    assert "FAMILY before the FILE" in result.output
