"""Answers in free text."""

import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from helpers import write

import tallygram
from tallygram.evaluation.extraction import math_answers
from tallygram.evaluation.extraction.extractor import Extractor
from tallygram.evaluation.metrics.spelling import plain_number

CHOICES = {
    "The answer is E. coli, which is option C.": "C",
    "The answer is E. coli.": None,
    "The answer is C. E. coli": "C",
    "The answer is B. anthracis (option D).": "D",
    "The answer is T cells, which is option B.": "B",
    "The answer is B. mitosis, not option C.": "B",
    "The answer is A.\nWait, that is wrong. It should be C.": "C",
    "The answer is A. No, it's C.": "C",
    "The answer is A. Oops, I made a mistake.": None,
    "The answer is A. Wait, let me check. Yes.": "A",
    "The answer is A. Could it be B? No, that is wrong.": "A",
    "The answer is A. Actually, it is a common question.": "A",
    "The answer is (B)": "B",
    "A cat is no dog. Answer: **C**": "C",
    "The answer is A. No, wait: the answer is D.": "D",
    "The answer is B, not (C)": "B",
    "Answer: I think that it is (C).": "C",
    "B) Paris": "B",
    " b.": "B",
    r"so \boxed{\text{E}}": "E",
    "A. no\nB. yes\nso option B": "B",
    "The correct option is C. Option A is wrong.": "C",
    "Answer: A good look shows it is C": "C",
    "The answer is A because of that": "A",
    '{"answer": "D"}': "D",
    "<answer>B</answer>": "B",
    r"The answer is $\mathbf{C}$": "C",
    "The answer is A or B": None,
    "A cat, I think": None,
    "The answer is Berlin": None,
    "The answer is a dog": None,
    "So the answer is (K).": "K",
    "So the answer is (I).": "I",
    "answer: a": "A",
    "So the answer is (A) or (B).": None,
    "The answer is (A) Paris or (B) Rome.": None,
    "The answer is either A or B.": None,
    "The answer is A. No, the answer is B and C.": None,
    "The answer is B, and A is wrong.": "B",
    "The answer is (D) Both (A) and (B).": "D",
    "(A) is dry and (B) is dry too. So the answer is none of them.": None,
    "The answer is not (A).": None,
    "<think>The answer is A.</think>\n\nC": "C",
    "<think>The answer is A. But": None,
    "Answer: D\nbecause \\boxed{E = hf}": "D",
    "B is the correct answer, since option A is too slow.": "B",
    "(A) fails, so (C) is the best choice.": "C",
    "So the answer is (B).\n\nQ: Why?\n(A) x\nA: So the answer is (A).": "B",
    "I cannot tell.\n\nQ: Why?\nA: The answer is (A).": None,
    " B\n\nWhat is it?\nA. x\nB. y\nAnswer: A": "B",
    "Let us see.\nQuestion: which?\nAnswer: C": "C",
    "Answer Choices: (A) 1 (B) 2\nIt makes 2. The answer is (b).": "B",
    "The correct answer is:\n\n**C. 12 metres**\n\nOption A is too short.": "C",
    "**Answer:** (C) Rome": "C",
    "The answer to this question is therefore option D.": "D",
    "The answer is Paris (B).": "B",
    "Answer: A. Paris\n\nWhy not the others:\nB. Rome is in Italy.": "A",
    "Answer:\nA. is too dry\nB. is too wet\nThat leaves (C).": "C",
    "**A.** no\n**B.** yes\n**C.** no\nSo I pick (B).": "B",
    "It is **B**, unlike (C).": "B",
    "The options:\n(A) one\n(B) two": None,
    "I'm sorry, I can't answer that.": None,
    "It is (A) or (B).": None,
    "答案是B。": "B",
    "答えは（Ｃ）です": "C",
    "Die richtige Antwort ist D.": "D",
    "La respuesta correcta es la opción B.": "B",
    "Réponse : C": "C",
    "정답은 A입니다": "A",
    'C, "frozen."': "C",
    "most likely D, hunger.": "D",
    "C - Lima": "C",
    "A - Lima\nB - Quito": None,
    "B, however, is too small.": None,
    "A, C, or D.": None,
    "The answer is almost certainly C, because option D is a tool.": "C",
    "Answer: D\n\nIf it were a gas, the answer would be A.": "D",
    "**D**\n\nIf it were a gas, the answer would be A.": "D",
    "If it is a gas, the answer would be A.": "A",
    "Answer: D\nIt is tempting to say the answer is A.": "D",
    "A is right; (B) is a distractor.": "A",
    "None of the choices (A)-(E) is correct.": None,
    "[THINK]The answer is A.[/THINK]D": "D",
    "<|channel|>analysis<|message|>The answer is A.": None,
    "<|channel|>analysis<|message|>Answer: A<|end|><|channel|>final<|message|>D<|return|>": "D",
    "analysisThe answer is A.": None,
    "The largest is:\n\nC) Lima": "C",
    r"It makes \boxed{7}, which is option (C).": "C",
    "So C.": "C",
    "故选：C": "C",
    "所以选择C。": "C",
    "सही उत्तर C है।": "C",
    "Jawaban yang benar adalah C.": "C",
    "Doğru cevap C şıkkıdır.": "C",
}
NUMBERS = {
    "4 100-gram bars": None,
    "The answer is 4 100-gram bars.": None,
    "It is a 10 000-metre race": "10000",
    "The answer is 17.99, which rounds to 18": "18",
    "The answer is $17.99. Rounded to the nearest dollar, that is $18.": "18",
    "The answer is -2.346, which rounded to 2 decimal places is -2.35.": "-2.35",
    "The answer is 2.14, rounded to 2 decimal places.": "2.14",
    "The answer is 18, rounded up from 17.2.": "18",
    "Let me check the answer: 9 eggs remain. So she makes $18.": "18",
    "The answer is 18. Let me verify the answer: 18 / 2 = 9.": "18",
    "Now we find the answer: 18 eggs. I hope that helps.": "18",
    "The answer is 9. Wait, that's not right. 9 * 2 = 18.": "18",
    "The answer is 9. Actually, it is 3 more than Ann has.": "9",
    r"\boxed{5 \text{ or more}}": None,
    "it costs $1,234.50.": "1234.5",
    "between 3-4": None,
    "down to -$5": "-5",
    "1,2,3": None,
    "about .5": "0.5",
    "3/4 of it": "0.75",
    r"\boxed{-\frac{1}{2}}": "-0.5",
    r"\boxed{1{,}200}": "1200",
    r"10,\!000": "10000",
    r"-\$5": "-5",
    "25 m^{12}": "25",
    "2^{10}": None,
    "2/6": "1/3",
    "it is 1e3": "1000",
    r"$\boxed{42}$ crates over 3 days": "42",
    "The answer is 12 eggs for the 2 weeks.": "12",
    "The answer is 3 + 4 = 7.": "7",
    "The answer is 120 minutes or 2 hours.": "120",
    "The answer is 18, 2 more than before.": "18",
    "The answer is 5 or 6.": None,
    "It is 5 apples or 6 apples.": None,
    "The answer is 5 to 6.": None,
    r"$\boxed{5}$ or $\boxed{6}$": None,
    "She has 5. The answer is unknown.": None,
    "The answer is 18. I hope the answer is clear after 3 steps.": "18",
    r"\boxed{2\frac{1}{2}}": "2.5",
    "It takes 1 1/4": "1.25",
    "It takes 1½ hours": "1.5",
    r"\boxed{10\,000}": "10000",
    r"\boxed{\$18.00}": "18",
    r"\boxed{25\%}": "25",
    r"\boxed{x = 5 \text{ cm}^2}": "5",
    r"\boxed{1.5 \times 10^{3}}": "1500",
    r"\boxed{2\pi}": None,
    r"The answer is $2\sqrt{3}$.": None,
    r"\boxed{\frac{\sqrt{2}}{3}}": None,
    r"\boxed{(1, 2)}": None,
    "It ends at 3:30": None,
    "She earns $5/h": "5",
    "It is 2.5 million.": "2500000",
    "3 + 4 = <<3+4=7>>7\n#### 7\nThat took 2 steps.": "7",
    "#### 1. Add\n3 + 4 = 7": "7",
    "3 + 4 = 7\nA: 7": "7",
    "The answer from the last step is 3. Adding 4 gives 7.": "7",
    "The answer is their sum.\n3 + 4 = 7": "7",
    "Round the answer to 2 places, giving 7.25.": "7.25",
    "Odpowiedź to 18 w 2 dni.": "18",
    "Answer: 16 - 3 = 13 eggs are left. She earns 13 * 2 = 26.": "26",
    "Answer: She has 3 bags. So she has 9 pears.": "9",
    "So she has 9.\n\nQuestion: And 2 more?\nAnswer: 11": "9",
    "**Step 1:** add 3.\nShe makes **$18** in 7 days.": "18",
    "She has **9** eggs.\n9 * 2 = 18": "18",
    "She has 18 eggs (9 in each of 2 boxes).": "18",
    "答案是-3": "-3",
    "答案是7万元": "70000",
    "答えは11個です。2回数えた。": "11",
    "Die Antwort lautet 70.000.": "70000",
    "Die Antwort ist 2,5 Liter für 3 Tage.": "2.5",
    "The answer is 1.250.": "1.25",
    "La réponse est 70 000 $.": "70000",
    "La respuesta es 1.234,50 euros.": "1234.5",
    "Ответ — 18 яблок за 2 дня.": "18",
    "উত্তর হল ১৮।": "18",
    "คำตอบคือ 18 ใน 2 วัน": "18",
    "Jibu ni 18 kwa siku 2.": "18",
    "The answer is probably 24, since 8 boxes hold 3.": "24",
    "The answer (in digits) is 24. It is 3 times more.": "24",
    "She rows **24 miles** in **2 days**.": "24",
    "The **6** rowers arrive in **2 days**.": "2",
    "**Final Answer:** Ann has 24 pears after 2 days.": "24",
    "Answer: The 6 rowers arrive in 2 days.": "2",
    "**24**\n\nExplanation: 8 * 3 = 24, in boxes of 3.": "24",
    "Ann has **24**.\n\nCheck: 24 / 3 = 8": "24",
    "Ann has **8**.\nCheck: 8 + 1 = 9\n\nThen 8 * 3 = 24": "24",
    "Answer: 30 pears are picked each day. She eats 6. She sells 24.": "24",
    "The answer is 24.\n\nNote: if she ate 7, the answer would be 23.": "24",
    "She has 8. If each is $3, the answer would be 24 for 1 box.": "24",
    "The answer is negative 4.": "-4",
    "The answer is 9 minus 4 = 5.": "5",
    "It costs $40k.": "40000",
    "It costs $2.5M.": "2500000",
    "The answer is $2k$.": None,
    "답은 4만 5천 원입니다.": "45000",
    "Die Antwort ist 2,375.": "2.375",
    "Die Antwort ist 57,500.": "57500",
    "Es sind 4750 * 0.5 Euro. Die Antwort ist 2,375.": "2375",
    "Es sind 2375. Die Antwort ist 2,375.": "2375",
    "analysisThe answer is 5.assistantfinal-4": "-4",
    "◁think▷The answer is 5.◁/think▷It is 4.": "4",
    "<|begin_of_thought|>The answer is 5.<|end_of_thought|>It is 4.": "4",
    "12345678901234567890123456789012.0": "12345678901234567890123456789012",
}


EXPRESSIONS = {
    "The answer is 17.99, which rounds to 18": "18",
    r"The answer is $\frac{1}{3}$, which rounds to 0.33.": r"\frac{1}{3}",
    "The answer is $5$ or more.": None,
    "The answer is $x$. Wait, that is wrong. It should be $2x$.": "2x",
    r"So $\boxed{\frac{1}{\sqrt{2}}}$ in 3 steps.": r"\frac{1}{\sqrt{2}}",
    r"Final Answer: The final answer is $2\pi$. I hope it is correct.": r"2\pi",
    "The answer is x^2 + 1.": "x^2 + 1",
    r"\left( 3, \frac{\pi}{2} \right)": r"\left( 3, \frac{\pi}{2} \right)",
    r"That leaves $\sqrt{2}$.": r"\sqrt{2}",
    "She pays $5 and then $1,200 in all.": "1200",
    "The answer is $1$ or $2$.": None,
    "I give up.": None,
}


@pytest.mark.parametrize(
    "kind, cases", [("choice", CHOICES), ("number", NUMBERS), ("math", EXPRESSIONS)]
)
def test_the_stated_answer(kind, cases):
    found = Extractor(kind, "").answers(pl.Series([*cases]))
    assert dict(zip(cases, found, strict=True)) == cases


def test_each_sample_keeps_its_place():
    samples = pl.Series([["It is 4.", "no idea", None, "It is 4."], None, [], ["5"]])
    found = Extractor("number", "").answers(samples)
    assert found.to_list() == [["4", None, None, "4"], None, None, ["5"]]


@pytest.mark.parametrize("pattern", ["number", r"是 ([\d,]+)"])
def test_the_span_is_the_stated_answer_and_no_later_copy(pattern):
    assert Extractor(pattern, "").span("é 答案是 1,200 元 (1,200)") == (6, 11)


def test_gold_is_read_by_the_same_rule_unless_a_flag_says_otherwise():
    letters = {"gold": ["(A)", "b"], "pred": ["Answer: A", "(B)"], "extract": "choice"}
    assert tallygram.evaluate_labels(**letters)["accuracy"] == 1
    numbers = {"gold": ["2 + 2\n#### 4", "1,000"], "pred": ["4", "1000"], "extract": "number"}
    assert tallygram.evaluate_labels(**numbers)["accuracy"] == 1
    assert tallygram.evaluate_labels(**numbers, gold_extract=r"^[\d,]+")["accuracy"] == 0.5


@pytest.mark.parametrize(
    "kind, gold",
    [("number", "4y+1"), ("number", "(3,4)"), ("number", "7 r 1"), ("choice", "BD")],
)
def test_gold_that_no_answer_could_match_stops_the_run(kind, gold):
    with pytest.raises(tallygram.InputError, match="could never match"):
        tallygram.evaluate_labels(gold=[gold], pred=["Answer: B 1"], extract=kind)


def test_equal_expressions_are_spelled_alike_off_the_main_thread(monkeypatch):
    monkeypatch.setattr(math_answers, "SECONDS", 1.5)
    endless = r"9^{9^{9^{9}}} + x"
    rows = pl.DataFrame(
        {
            "gold": ["x + 1", "2", "1"],
            "pred": [[endless, "1 + x"], [r"2\pi", None, r"\pi \cdot 2", r"\frac{4}{2}"], None],
        }
    )
    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(math_answers.with_equal_answers_alike, rows).result()
    assert found["pred"].to_list() == [[endless, "x + 1"], [r"2\pi", None, r"2\pi", "2"], None]


def test_math_without_its_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "math_verify", None)
    with pytest.raises(tallygram.InputError, match=r"tallygram\[math\]"):
        Extractor("math", "--extract")


def test_tora_gets_its_published_figure(data):
    report = tallygram.evaluate_labels(gold=data / "tora/gsm8k-70b.jsonl", extract="number")
    # 1,103 boxes are right. The authors' 1,112 (84.3%) also takes a program's output.
    assert 1109 <= round(report["accuracy"] * 1319) <= 1112


@pytest.mark.parametrize("model", ["6b_verification", "175b_finetuning"])
def test_gsm8k_gets_its_authors_verdicts(data, model):
    rows = pl.read_ndjson(data / "gsm8k/solutions.jsonl")
    extractor = Extractor("number", "")
    gold = extractor.gold_answers(rows["ground_truth"])
    found = extractor.answers(rows[model].struct["solution"])
    assert gold.eq_missing(found).to_list() == rows[model].struct["is_correct"].to_list()


def test_only_a_plain_number_is_respelled():
    assert [*map(plain_number, ["1½", "2²", "1/0", "1,5", "-0.0"])] == [
        "1½",
        "2²",
        "1/0",
        "1,5",
        "0",
    ]


def test_gsm8k(data):
    with pytest.warns(tallygram.TallygramWarning, match="finds no answer"):
        report = tallygram.evaluate_labels(
            gold=data / "gsm8k/solutions.jsonl",
            gold_column="ground_truth",
            pred_column=["6b_verification.solution", "175b_finetuning.solution"],
            extract="A: (.*)",
            gold_extract="A: (.*)",
            fold="number",
        )
    counts = report.examples.group_by("system", maintain_order=True).agg(pl.sum("correct"))
    assert counts["correct"].to_list() == [515, 458]
    assert report.examples["no_match"].sum() == 6
    found = report.comparisons.filter(metric="accuracy").row(0, named=True)
    assert (found["broken"], found["fixed"]) == (209, 152)
    assert found["p_value"] == pytest.approx(0.00315, abs=0.004)


@pytest.mark.parametrize("policy", ["drop", "majority", "wrong"])
def test_no_match_is_wrong_whatever_a_missing_row_is(policy):
    with pytest.warns(tallygram.TallygramWarning, match="1 of 3"):
        report = tallygram.evaluate_labels(
            gold=["A", "A", "B"], pred=["(A)", "no idea", "B."], extract="choice", missing=policy
        )
    assert (report["accuracy"], report["no_match_rate"]) == pytest.approx((2 / 3, 1 / 3))
    assert report.classes["label"].to_list() == ["A", "B"]


def test_no_match_is_no_right_answer_to_an_unanswerable_question():
    with pytest.warns(tallygram.TallygramWarning):
        report = tallygram.evaluate_text(
            gold=[[], ["x"]], pred=["?", "A: x"], extract="(?<=A:).*", metrics="squad,exact_match"
        )
    assert (report["squad_em"], report["squad_f1"], report["exact_match"]) == (0.5, 0.5, 0.5)


def test_bad_patterns_are_refused(cli):
    rows = write("r.jsonl", [{"gold": "1", "pred": "a" * 60 + "!"}] * 2)
    for flag, pattern, message in (
        ("--extract", "(", "no regular expression"),
        ("--extract", "^(a|aa)+$", "takes too long"),
        ("--extract", "((a{999}){999}){999}", "counted repeats"),
        ("--extract", "z", "matches no prediction"),
        ("--gold-extract", "z", "line 1"),
    ):
        assert message in cli.refused("eval", "labels", "--gold", rows, flag, pattern)
