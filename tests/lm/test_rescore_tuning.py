import itertools
import json
import random

import jiwer
import numpy as np
import polars as pl
import pytest
from helpers import write

import tallygram
from tallygram.lm.predicting.nbest_tuning import Hypotheses, tune


def random_lists(seed):
    chance = np.random.default_rng(seed)
    owner = np.repeat(np.arange(30), chance.integers(1, 8, 30))
    errors, words = chance.integers(0, 5, len(owner)), chance.integers(3, 9, len(owner))
    score = chance.normal(-errors, 3) * 10.0 ** (seed % 3)
    return Hypotheses(owner, score, chance.normal(-errors - 3 * words, 2), words, errors)


def slow_errors(lists, weight, bonus):
    best = {}
    for owner, total, errors in zip(
        lists.owner, lists.totals(weight, bonus), lists.errors, strict=True
    ):
        if owner not in best or total > best[owner][0]:
            best[owner] = total, errors
    return sum(errors for _, errors in best.values())


@pytest.mark.parametrize("seed", range(6))
def test_tuning_is_as_good_as_a_grid_at_any_scale_of_scores(seed):
    lists, scale = random_lists(seed), 10.0 ** (seed % 3)
    weights, bonuses = scale * np.linspace(0, 6, 13), scale * np.linspace(-5, 20, 26)
    grid = {each: slow_errors(lists, *each) for each in itertools.product(weights, bonuses)}
    assert slow_errors(lists, *tune(lists, None, None)) <= min(grid.values())

    weight, bonus = tune(lists, scale, None)
    assert weight == scale
    assert slow_errors(lists, weight, bonus) <= min(grid[scale, each] for each in bonuses)
    weight, bonus = tune(lists, None, 0.0)
    assert bonus == 0 and weight >= 0
    assert slow_errors(lists, weight, bonus) <= min(grid[each, 0] for each in weights)


@pytest.fixture
def lists(data, tmp_path):
    tallygram.train(data / "kenlm/small-train.txt", tmp_path / "m", order=3, tokenizer="whitespace")
    chance = random.Random(0)
    references = (data / "kenlm/small-test.txt").read_text().splitlines()[:40]
    rows = []
    for id, reference in enumerate(references):
        for _ in range(6):
            words = reference.split()
            for _ in range(edits := chance.randint(0, 3)):
                at = chance.randrange(len(words) + 1)
                words[at : at + chance.randint(0, 1)] = ["the", "of"][: chance.randint(0, 2)]
            rows.append((id, " ".join(words), chance.gauss(-edits, 3) * 10))
    write(tmp_path / "nbest", "".join(f"{i} ||| {t} ||| f= 0 ||| {s}\n" for i, t, s in rows))
    return references, rows


def test_rates_are_jiwers_and_the_printed_weights_repeat_them(cli, lists, tmp_path):
    references, rows = lists
    kaldi = [f"{id} {text}\n" for id, text in enumerate(references)][::-1]
    table = [json.dumps({"id": id, "reference": text}) + "\n" for id, text in enumerate(references)]
    files = {"moses": [text + "\n" for text in references], "text": kaldi, "r.jsonl": table}
    command = ["rescore", tmp_path / "m", tmp_path / "nbest", "-o", tmp_path / "best.parquet"]
    first, *others = (
        cli.json(*command, "--references", write(tmp_path / name, "".join(lines)))
        for name, lines in files.items()
    )
    assert [each["wer"] for each in others] == [first["wer"]] * 2

    by_id = [[row for row in rows if row[0] == id] for id in range(len(references))]
    decoded = [max(own, key=lambda row: row[2])[1] for own in by_id]
    oracle = [
        min((r[1] for r in own), key=lambda t: jiwer.wer(references[own[0][0]], t)) for own in by_id
    ]
    best = pl.read_parquet(tmp_path / "best.parquet")
    assert first["first_pass_wer"] == pytest.approx(jiwer.wer(references, decoded))
    assert first["oracle_wer"] == pytest.approx(jiwer.wer(references, oracle))
    assert first["tuned_wer"] == pytest.approx(jiwer.wer(references, best["pred"].to_list()))
    assert first["oracle_wer"] < first["tuned_wer"] < first["wer"] < first["first_pass_wer"]

    weights = {name: first[name] for name in ("model_weight", "length_bonus")}
    assert tallygram.rescore(tmp_path / "m", tmp_path / "nbest", **weights).equals(best)


def test_wer_is_that_of_each_fifth_under_settings_tuned_on_the_rest(cli, lists):
    references, rows = lists
    write("said", references)
    chosen = []
    for fold in range(5):
        rest = [row for row in rows if row[0] // 8 != fold]
        write("rest", [f"{id} ||| {text} ||| {score}" for id, text, score in rest])
        tuned = cli.json("rescore", "m", "rest", "--references", "said", "--missing", "drop")
        weights = {name: tuned[name] for name in ("model_weight", "length_bonus")}
        chosen += tallygram.rescore("m", "nbest", **weights)["pred"][
            8 * fold : 8 * fold + 8
        ].to_list()
    found = cli.json("rescore", "m", "nbest", "--references", "said")
    assert found["wer"] == pytest.approx(jiwer.wer(references, chosen))


@pytest.mark.parametrize(
    "text, message",
    [
        ("a\nb\n", "do not count them from 0"),
        ("".join(f"{id} a\n" for id in range(39)), "1 of 40 ids have no reference, such as '39'"),
        ("".join(f"{id % 40} a\n" for id in range(41)), "has two references"),
    ],
)
def test_references_that_do_not_pair_are_refused(lists, tmp_path, text, message):
    with pytest.raises(tallygram.InputError, match=message):
        tallygram.rescore(
            tmp_path / "m", tmp_path / "nbest", references=write(tmp_path / "r", text)
        )


@pytest.fixture
def small(cli):
    tallygram.train(["the war is over", "in the city"], "small", order=2)
    return lambda *arguments: cli.ok("rescore", "small", *arguments, "--json")


def test_marks_in_a_hypothesis_are_no_words(small):
    write("moses", ["0 ||| <s> the war |0-1| is over |2-3| </s> ||| f= 1 ||| -1", "0 ||| a ||| -9"])
    found = json.loads(small("moses", "--references", write("said", ["the war is over </s>"])).out)
    assert (found["first_pass_wer"], found["oracle_wer"], found["reference_words"]) == (0, 0, 4)


def test_kaldis_first_pass_is_the_first_by_number(small):
    write("list", ["u-10 the war", f"v-{10**40} of a", "u-2 the city", "v-09 in the"])
    kaldi = ["list", "--input-format", "kaldi", "--numbered-ids", "-o", "best.csv", "-k", 2]
    found = small(*kaldi, "--references", write("said", ["u the city", "v in the"]))
    assert json.loads(found.out)["first_pass_wer"] == 0
    ranks = dict(pl.read_csv("best.csv").select("pred", "original_rank").rows())
    assert ranks == {"the city": 1, "the war": 2, "in the": 1, "of a": 2}


def winners(result):
    return {row["id"]: row["pred"] for row in json.loads(result.out)["predictions"]}


def test_lists_that_both_count_from_0_are_not_merged_unasked(cli, small):
    one = ["0 ||| a ||| -1", "0 ||| b ||| -2", "1 ||| c ||| -1", "1 ||| d ||| -2"]
    two = ["0 ||| e ||| -3", "0 ||| f ||| -0.5"]
    for files in ([write("one", one), write("two", two)], [write("joined", one + two)]):
        assert "--repeated-ids" in cli.refused("rescore", "small", *files)
        assert winners(small(*files, "--repeated-ids", "merge")) == {"0": "f", "1": "c"}
        apart = winners(small(*files, "--repeated-ids", "renumber"))
        assert apart == {"0": "a", "1": "c", "2": "f"}


def test_costs_and_the_parts_of_a_score_are_asked_about(cli, small):
    write(
        "p.csv", ["id,text,am_score,lm_score,ac_cost", "u,a,-1,-20,9", "u,b,-3,-1,8", "u,c,-9,-9,1"]
    )
    assert "'lm_score'" in cli.refused("rescore", "small", "p.csv")
    assert "--lower-is-better" in cli.refused(
        "rescore", "small", "p.csv", "--score-column", "ac_cost"
    )
    readings = {
        "--score-column am_score": "a",
        "--score-column am_score --score-column lm_score": "b",
        "--lower-is-better ac_cost": "c",
        "--score-column ac_cost --lower-is-better ac_cost": "c",
        "--higher-is-better ac_cost": "a",
    }
    for flags, best in readings.items():
        assert winners(small("p.csv", *flags.split())) == {"u": best}
    write("moses", ["0 ||| a ||| f= 1 ||| 5", "0 ||| b ||| f= 1 ||| 2"])
    assert winners(small("moses", "--lower-is-better", "score")) == {"0": "b"}


def test_rows_that_another_column_may_group_do_not_all_win(cli, small):
    write("n.csv", ["id,utt,text,score", "x,u,a,-1", "y,u,b,-2"])
    assert "--id" in cli.refused("rescore", "small", "n.csv")
    assert winners(small("n.csv", "--id", "utt")) == {"u": "a"}
    assert winners(small("n.csv", "--id", "id")) == {"x": "a", "y": "b"}


@pytest.mark.parametrize("said", [["0 the war is", "1 in the city"], ["the war is", "in the city"]])
def test_no_reference_is_left_out_unasked(cli, small, said):
    command = [
        write("n", ["0 ||| the war is ||| -1", "0 ||| a b c ||| -2"]),
        "--references",
        "said",
    ]
    write("said", said)
    assert "--missing wrong" in cli.refused("rescore", "small", *command)
    for missing, rate in (("wrong", 0.5), ("drop", 0)):
        found = json.loads(small(*command, "--missing", missing).out)
        assert [found[name] for name in ("first_pass_wer", "wer", "oracle_wer")] == [rate] * 3


@pytest.mark.parametrize(
    ("said", "fold", "raw"), [("THE WAR", "case", 1), ("the war.", "punctuation", 0.5)]
)
def test_references_in_another_style_are_asked_about(cli, small, said, fold, raw):
    write("n", ["0 ||| the war ||| -1", "0 ||| a b ||| -2"])
    command = ["n", "--references", write("said", [said])]
    assert f"differ in their {fold}" in cli.refused("rescore", "small", *command)
    assert json.loads(small(*command, "--fold", fold).out)["wer"] == 0
    assert json.loads(small(*command, "--fold", "none").out)["wer"] == raw


def test_word_errors_in_a_script_without_spaces(cli, small):
    def lists(best):
        return [write("n", [f"0 ||| {best} ||| -1", "0 ||| 不 ||| -99"]), "--references", "said"]

    write("said", ["我们去公园散步"])
    assert json.loads(small(*lists("我们去公园跑步")).out)["wer"] == 1 / 7
    write("said", ["我们 去 公园 散步"])
    assert json.loads(small(*lists("我们 去 公园 跑步")).out)["wer"] == 1 / 4
    assert "--unspaced" in cli.refused("rescore", "small", *lists("我们去公园跑步"))
    assert json.loads(small(*lists("我们去公园跑步"), "--unspaced", "split").out)["wer"] == 1 / 7


def test_blimps_pairs_keep_their_ids_in_any_order_of_the_files(small):
    for name in "ab":
        row = {"sentence_good": "the war ", "sentence_bad": "the war", "UID": name, "pairID": "0"}
        write(f"{name}.jsonl", [row])
    judged = tallygram.pairs("small", ["b.jsonl", "a.jsonl"])
    assert judged.select("id", "good", "pred").rows() == [
        (f"{n}-0", "the war", "tie") for n in "ba"
    ]
