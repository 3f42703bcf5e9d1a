"""The tutorial's Python sessions print what the page says that they print."""

import doctest
import re

import pytest
from helpers import ROOT, peer

pytestmark = pytest.mark.filterwarnings("ignore::tallygram.TallygramWarning")

NEURAL = "Beside a neural model"


def replay(cli, chosen):
    cli.ok("init")
    sections = (ROOT / "docs/guides/tutorial.md").read_text(encoding="utf-8").split("\n## ")
    text = "".join(each for each in sections if chosen(each.partition("\n")[0]))
    session = "".join(re.findall(r"(?s)```pycon\n(.*?)```", text))
    # To doctest, a blank line would end an output.
    session = session.replace("\n\n", "\n<BLANKLINE>\n")
    test, failures = doctest.DocTestParser().get_doctest(session, {}, "tutorial", None, 0), []
    result = doctest.DocTestRunner(False, False, doctest.ELLIPSIS).run(test, out=failures.append)
    assert result.attempted and not result.failed, "".join(failures)


def test_the_figures(cli):
    replay(cli, lambda heading: heading != NEURAL)


def test_the_figures_of_the_neural_model(cli):
    peer("torch"), peer("transformers")
    replay(cli, lambda heading: heading == NEURAL)
