from pathlib import Path
from xml.etree import ElementTree

import pytest
from helpers import write


def plotted(cli, texts, phrase="a"):
    corpus = write("c.jsonl", [{"when": when, "text": text} for when, text in texts])
    found = cli.json("find", corpus, "--phrase", phrase, "--by", "when", "--plot", "p.svg")
    return [row["source"] for row in found["sources"]], ElementTree.parse("p.svg")


@pytest.mark.parametrize(
    "sources",
    [
        ["9", "10", "13"],
        ["-2.5", "-1", "3.5"],
        ["2024-02-28", "2024-02-29", "2024-03-03"],
        ["1803-01", "1855-01", "2011-01"],
        ["2024-01-01T01:00", "2024-01-01T02:00", "2024-01-01T05:00"],
    ],
)
def test_numbers_and_dates_lie_on_a_true_axis_with_their_zeros(cli, sources):
    texts = [*zip(sources, ["a b", "b", "a b b b"], strict=True), (None, "a")]
    listed, plot = plotted(cli, texts[::-1])
    assert [source for source in listed if source != "(missing)"] == sources
    points = plot.find(".//{*}polyline").get("points").split()
    (x1, y1), (x2, y2), (x3, y3) = (map(float, point.split(",")) for point in points)
    assert (x2 - x1) / (x3 - x1) == pytest.approx(1 / 4, abs=0.001)
    assert (y2 - y1) / (y2 - y3) == pytest.approx(2, abs=0.01)
    assert "when; (missing) is not drawn" in plot.getroot().itertext()


def test_other_sources_are_bars_and_stay_text(cli):
    name = "<script>&\x01</script>"
    _, plot = plotted(cli, [(name, "< & b c"), ("1990", "b"), ("z", "< &")], phrase="<&")
    bars = [bar for bar in plot.iterfind(".//{*}rect") if len(bar)]
    assert [float(bar.get("width")) for bar in bars] == [0, 250, 500]
    assert {"<&", name.replace("\x01", " ")} <= {text.text for text in plot.iterfind(".//{*}text")}


def test_a_plot_that_cannot_be_drawn_is_refused(cli):
    find = ("find", write("c.txt", ["a"]), "--phrases", write("p.txt", [*"abcdefghi"]))
    assert ".svg" in cli.refused(*find, "--plot", "p.png")
    assert "8 phrases" in cli.refused(*find, "--plot", "p.svg")
    assert not Path("p.svg").exists()
