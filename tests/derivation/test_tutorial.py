import contextlib
import io
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_each_excerpt_is_printed_by_the_code_above_it(monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```(python|text)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.DOTALL)
    namespace, printed, missing = {}, "", []
    for language, block in blocks:
        if language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(block, namespace)
            printed = " ".join(output.getvalue().split())
        else:
            missing += [line for line in block.splitlines() if " ".join(line.split()) not in printed]
    assert len(blocks) > 30
    assert not missing
