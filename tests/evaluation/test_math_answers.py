"""Which mathematical answers are equal."""

import polars as pl
import pytest

from tallygram.evaluation.extraction import math_answers
from tallygram.evaluation.extraction.extractor import Extractor

pytest.importorskip("math_verify")

EQUAL = [
    ("5", r"\boxed{5 \text{ more apples}}"),
    ("7", r"\boxed{7 \text{ cm}}"),
    ("7", r"\boxed{7\,\mathrm{m}/\mathrm{s}^2}"),
    ("7", r"\boxed{7 square feet}"),
    ("7", "The answer is 7 m."),
    ("7", "The answer is 7 cm²."),
    ("7", "The answer is 7°."),
    ("7", r"\boxed{7}. So the answer is true."),
    ("7", r"$\boxed{7}$, $\boxed{7}$"),
    ("7", r"First \boxed{6}, and after mending that, \boxed{7}"),
    ("7t", r"\boxed{7t \text{ meters}}"),
    ("2500000", r"\boxed{2.5 \text{ million dollars}}"),
    (r"2.7\times10^{-21}", r"\boxed{27\times10^{-22}}"),
    (r"2.7\times10^{-9}", r"\boxed{0.0000000027}"),
    (r"2.7\times10^{-21}", r"\boxed{2.7e-21}"),
    (r"\frac{1}{2^{80}}", r"\boxed{4^{-40}}"),
    (r"\frac{1}{3}", r"\boxed{0.333333}"),
    ("31_7", r"\boxed{31_{7}}"),
    (r"\text{6:10 p.m.}", r"\boxed{06:10 \text{ PM}}"),
    ("40", r"\boxed{40.0\%}"),
    (r"37.5\%", r"\boxed{37.5}"),
    (r"37.5\%", r"\boxed{0.375}"),
    (r"\frac{\sqrt{15}}{2}", "The answer is √15/2."),
    (r"\sqrt{x+1}", "The answer is √(x + 1)."),
    ("y^3 - 1", "The answer is y³ − 1."),
    (r"\frac{3\pi}{4}", "The answer is 3pi/4."),
    (r"(-\infty,1]", "The answer is (-∞, 1]."),
    (r"(4,\infty)", r"\boxed{x>4}"),
    (r"1.1\overline{6}", r"\boxed{\frac76}"),
    (r"\frac12, 4, 6", r"$\boxed{\frac{1}{2}}$, $\boxed{4}$ and $\boxed{6}$"),
    (r"\text{odd}", "The answer is odd."),
]
UNEQUAL = [
    ("5", r"\boxed{5 \text{ or more}}"),
    ("5", r"\boxed{\text{at most } 5}"),
    (r"5 \text{ or fewer}", r"\boxed{5 \text{ or more}}"),
    ("7", r"\boxed{7ab}"),
    ("7t", r"\boxed{7}"),
    ("7", r"\boxed{7\mathbf{v}}"),
    ("7s", r"\boxed{7h}"),
    ("7", r"\boxed{7t \text{ meters}}"),
    ("7", r"\boxed{7\mathrm{i}}"),
    ("7", r"\boxed{7 \text{ million}}"),
    (".0000413", r"\boxed{0.0000412}"),
    ("(1, 0.0000002, 3)", r"\boxed{(1, 0.0000001, 3)}"),
    (r"2.7\times10^{-21}", r"\boxed{2.8\times10^{-21}}"),
    (r"\frac{1}{900!}", r"\boxed{\frac{1}{902!}}"),
    (r"\frac{x}{2^{80}}", r"\boxed{\frac{x}{2^{81}}}"),
    ("31_7", r"\boxed{31_{5}}"),
    ("31_7", r"\boxed{32_7}"),
    ("6:10", r"\boxed{3:05}"),
    (r"6:10 \text{ a.m.}", r"\boxed{6:10 \text{ p.m.}}"),
    ("37.5", r"\boxed{0.375}"),
    ("6", r"$\boxed{4}$ and $\boxed{6}$"),
    (r"(4,\infty)", r"\boxed{x \ge 4}"),
    (r"\text{east}", r"\boxed{seat}"),
]


def test_verdicts():
    cases = [*EQUAL, *UNEQUAL]
    extractor = Extractor("math", "--extract")
    gold = extractor.gold_answers(pl.Series([gold for gold, _ in cases]))
    pred = extractor.answers(pl.Series([response for _, response in cases]))
    alike = math_answers.with_equal_answers_alike(pl.DataFrame({"gold": gold, "pred": pred}))
    verdicts = zip(cases, alike["gold"] == alike["pred"], strict=True)
    assert [case for case, is_equal in verdicts if is_equal != (case in EQUAL)] == []
    assert not alike[math_answers.TIMED_OUT].any()


def test_every_row_with_an_endless_comparison_is_marked(monkeypatch):
    monkeypatch.setattr(math_answers, "SECONDS", 0.5)
    endless = r"9^{9^{9^{9}}} + x"
    rows = pl.DataFrame({"gold": ["x + 1", "2", "x + 1"], "pred": [endless, "3", endless]})
    marks = math_answers.with_equal_answers_alike(rows)[math_answers.TIMED_OUT]
    assert marks.to_list() == [True, False, True]
