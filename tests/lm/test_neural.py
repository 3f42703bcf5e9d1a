"""Neural models, against transformers' own loss. All but one test use tiny random networks."""

import json
import math
import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
from helpers import ROOT, peer, write

import tallygram
from tallygram.command.dispatch import run_command
from tallygram.command.runner import Runner
from tallygram.flows.jobs.job_files import checked_job

pytestmark = pytest.mark.xdist_group("neural")

POSITIONS = 24
TEXTS = [
    "The ferry leaves.",
    "a",
    "  naïve café ",
    "wind <|endoftext|> and rain",
    "The ferry leaves the harbour at dawn, and the wind is cold on the pier. " * 2,
    "The ferry leaves.",
]


class Tiny:
    """A saved network with a token for each byte, and its scores without tallygram."""

    def __init__(self, folder, seed):
        self.torch, library = peer("torch"), peer("transformers")
        self.torch.set_num_threads(1)  # beside other tests, its threads wait for each other
        alphabet = sorted(peer("tokenizers").pre_tokenizers.ByteLevel.alphabet())
        vocab = {piece: id for id, piece in enumerate(["<|endoftext|>", *alphabet])}
        self.tokenizer = library.GPT2Tokenizer(vocab=vocab, merges=[])
        self.torch.manual_seed(seed)
        sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": POSITIONS}
        config = library.GPT2Config(
            vocab_size=257, bos_token_id=0, eos_token_id=0, initializer_range=0.3, **sizes
        )
        self.network = library.GPT2LMHeadModel(config).eval()
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        self.folder, self.name = folder, f"hf:{folder}"

    def log10_prob(self, text, window=POSITIONS):
        """A token at a time, each with the context that its window gives it."""
        ids = [0, *(id for char in text for id in self.tokenizer.encode(char))]
        tokens, nats = len(ids) - 1, 0
        for place in range(tokens):
            start = min(place - place % window, max(tokens - window, 0))
            seen = self.torch.tensor([ids[start : place + 1]])
            labels = self.torch.tensor([[-100] * (place - start) + [ids[place + 1]]])
            with self.torch.no_grad():
                nats += self.network(seen, labels=seen, shift_labels=labels).loss.item()
        return -nats / math.log(10)

    def perplexity(self, *texts):
        return 10 ** (-sum(map(self.log10_prob, texts)) / len("".join(texts).encode()))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return Tiny(tmp_path_factory.mktemp("tiny"), 0)


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return Tiny(tmp_path_factory.mktemp("other"), 1)


def close(expected):
    return pytest.approx(expected, rel=1e-4)


def test_distilgpt2_gives_the_known_figures(cli, data):
    peer("transformers")
    peer("torch").set_num_threads(1)
    name = "hf:distilbert/distilgpt2"
    lines = (data / "mlqe-pe/en-de.src").read_text("utf-8").splitlines()[:100]
    found = cli.json("score", name, write("t.txt", lines))
    assert (found["tokens"], found["bytes"], found["oov"]) == (2017, 8989, 0)
    assert found["perplexity"] == pytest.approx(220.635, abs=0.005)
    assert found["bits_per_byte"] == pytest.approx(1.746956, abs=1e-5)
    pairs = (data / "blimp/anaphor_gender_agreement.jsonl").read_text().splitlines()[:200]
    result = cli.ok("pairs", name, write("pairs.jsonl", pairs), "--json")
    assert json.loads(result.out)["right"] == 189
    assert "Fetching" not in result.err


@pytest.mark.parametrize(("window", "batch_size"), [(None, None), (7, 3), (1, 500)])
def test_batches_and_windows_give_transformers_loss(tiny, window, batch_size):
    text = write("t.txt", [TEXTS[0], "", *TEXTS[1:]])
    found = tallygram.score(tiny.name, text, "rows.csv", window=window, batch_size=batch_size)
    expected = [tiny.log10_prob(text, window or POSITIONS) for text in TEXTS]
    rows, sizes = pl.read_csv("rows.csv"), [len(text.encode()) for text in TEXTS]
    assert rows["log10_prob"].to_list() == close(expected)
    assert (rows["line"].to_list(), rows["tokens"].to_list()) == ([1, 3, 4, 5, 6, 7], sizes)
    assert (found["bytes"], found["blank_lines"], found["oov"]) == (sum(sizes), 1, 0)
    assert found["bits_per_byte"] == close(-sum(expected) * math.log2(10) / sum(sizes))


def test_records_are_scored_whole_in_any_number_of_blocks(tiny, small_parts):
    texts = [f"Line {number}.\nAnd more." for number in range(12)]
    records = [{"text": text} for text in texts]
    files = write("a.jsonl", records[:9]), write("b.jsonl", records[9:])
    tallygram.score(tiny.name, list(files), "rows.csv")
    rows = pl.read_csv("rows.csv")
    assert rows["log10_prob"].to_list() == close([*map(tiny.log10_prob, texts)])
    assert rows["file", "line"].row(-1) == ("b.jsonl", 3)


def test_beside_an_ngram_model_both_divide_by_the_same_bytes(cli, tiny):
    tallygram.train(TEXTS[:1], "m", tokenizer="whitespace", smoothing="witten-bell")
    write("t.txt", ["The ferry leaves.", "The wind"])
    command = ["score", "m", "t.txt", "--beside", tiny.name, "--report", "r", "-o", "rows.csv"]
    ngram, neural = cli.json(*command)["models"]
    assert ngram["bits_per_byte"] == close((-ngram["log10_prob"] * math.log2(10) + 8 * 5) / 25)
    log10_prob = tiny.log10_prob("The ferry leaves.") + tiny.log10_prob("The wind")
    assert neural["bits_per_byte"] == close(-log10_prob * math.log2(10) / 25)
    assert pl.read_csv("rows.csv")["tokens"].to_list() == [4, 3, 17, 8]
    [(signature,)] = cli.sql("r", "select signature from runs")
    assert f"|window:{POSITIONS}|" in signature
    assert "|bytes:text|" in signature


def test_unknown_tokens_are_spelled_out(tiny):
    library, pieces = peer("transformers"), peer("tokenizers")
    words = pieces.Tokenizer(pieces.models.WordLevel({"<s>": 0, "?": 1, "a": 2, "b": 3}, "?"))
    words.pre_tokenizer = pieces.pre_tokenizers.WhitespaceSplit()
    tiny.network.save_pretrained("words")
    library.PreTrainedTokenizerFast(
        tokenizer_object=words, bos_token="<s>", unk_token="?"
    ).save_pretrained("words")
    found = tallygram.score("hf:words", ["a b café a b a"])
    assert found["oov"] == 1
    assert found["bits_per_byte"] == close((-found["log10_prob"] * math.log2(10) + 8 * 6) / 15)


def test_a_new_checkpoint_is_scored_anew_and_gated_against_the_old(cli, tiny, other):
    write("t.txt", TEXTS[:2])
    command = ["score", "hf:net", "t.txt", "--report", "r", "--gate", "perplexity not worse"]
    totals = {each: sum(map(each.log10_prob, TEXTS[:2])) for each in (tiny, other)}
    for each, code in zip(sorted(totals, key=totals.get, reverse=True), (0, 3), strict=True):
        shutil.copytree(each.folder, "net", dirs_exist_ok=True)
        result = cli(*command, "--json")
        assert (result.code, json.loads(result.out)["log10_prob"]) == (code, close(totals[each]))
    assert "against" in json.loads(result.out)["gates"][0]["detail"]
    assert "another signature" in cli(*command, "--window", 4).err


def test_filter_and_drift_use_each_documents_perplexity(cli, tiny, other):
    texts = TEXTS[:4]
    write("d.jsonl", [{"text": text} for text in [*texts, ""]])
    own, general = ([*map(each.perplexity, texts)] for each in (tiny, other))
    command = ["filter", tiny.name, "d.jsonl", "-o", "kept.parquet"]
    cli.ok(*command, "--max-perplexity", sorted(own)[2] * 0.999, "--report", "r")
    kept = pl.read_parquet("kept.parquet")["perplexity"]
    assert sorted(kept) == close(sorted(own)[:2])

    cli.ok(*command, "--general-model", other.name)
    found = pl.read_parquet("kept.parquet")["cross_entropy_difference"].drop_nulls().to_list()
    assert found == pytest.approx(
        [math.log2(a / b) for a, b in zip(own, general, strict=True)], abs=1e-4
    )
    tallygram.train(texts, "m", smoothing="witten-bell")
    assert "different tokenizers" in cli.refused(*command, "--general-model", "m")

    corpora = write("a.txt", texts[:3]), write("b.txt", texts[1:])
    cli.ok("drift", *corpora, "--model", tiny.name, "-o", "drift")
    found = cli.sql("drift", "select perplexity from corpora order by corpus")
    assert [value for (value,) in found] == close(
        [tiny.perplexity(*texts[:3]), tiny.perplexity(*texts[1:])]
    )


def test_rescore_tunes_and_cloze_chooses(cli, tiny):
    worse, better = sorted(["the wind", "the wine"], key=tiny.log10_prob)
    rows = [("u", worse, 0.0), ("u", better, -0.01), ("v", "", -1.0), ("v", "so", -999.0)]
    write("n.jsonl", [dict(zip(("id", "text", "score"), row, strict=True)) for row in rows])
    best = tallygram.rescore(tiny.name, "n.jsonl")
    assert best["pred"].to_list() == [better, ""]
    assert best["log10_prob"].to_list() == close([tiny.log10_prob(better), 0])
    write("refs.jsonl", [{"id": "u", "text": better}, {"id": "v", "text": ""}])
    tuned = cli.json("rescore", tiny.name, "n.jsonl", "--references", "refs.jsonl")
    assert (tuned["first_pass_wer"] > 0, tuned["tuned_wer"]) == (True, 0)

    odds = {word: 10 ** tiny.log10_prob(f"The {word} left.") for word in ("fox", "hen", "owl")}
    found = cli.json("cloze", tiny.name, "The ____ left.", "--options", ",".join(odds))
    shares = {word: each / sum(odds.values()) for word, each in odds.items()}
    assert {row["word"]: row["prob"] for row in found["predictions"]} == close(shares)
    assert "--options" in cli.refused("cloze", tiny.name, "The ____ left.")


def test_a_jobs_folder_is_found_beside_the_job(tiny):
    shutil.copytree(tiny.folder, "work/net")
    write("work/t.txt", TEXTS[:1])
    step = ["[[step]]", 'run = "score"', 'model = "hf:net"', 'inputs = "t.txt"', 'output = "o.csv"']
    [step] = checked_job(write("work/job.toml", step)).steps
    run_command(step.command, step.settings, Runner(step.settings))
    assert pl.read_csv("work/o.csv")["log10_prob"].item() == close(tiny.log10_prob(TEXTS[0]))


def test_the_manuals_examples_that_need_the_extra_run(cli, tiny):
    cli.ok("init")
    page = (ROOT / "docs/reference/neural.md").read_text("utf-8")
    examples = page.partition("## Minimal pairs")[0].replace("hf:distilbert/distilgpt2", tiny.name)
    for command in re.findall(r"(?m)^tallygram (.*)", examples):
        cli.ok(*shlex.split(command))


def altered(tiny, name, **changes):
    shutil.copytree(tiny.folder, name)
    config = Path(name, "config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    return f"hf:{name}"


def test_a_models_own_code_is_never_run(cli, tiny):
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Network"}
    known = altered(tiny, "known", auto_map=classes, attn_implementation="own")
    novel = altered(tiny, "novel", auto_map=classes, model_type="novel")
    for folder in ("known", "novel"):
        write(f"{folder}/own.py", "open('ran', 'w')")
    write("t.txt", TEXTS[:1])
    assert cli.json("score", known, "t.txt")["log10_prob"] == close(tiny.log10_prob(TEXTS[0]))
    assert "never runs" in cli.refused("score", novel, "t.txt")
    assert not Path("ran").exists()


def test_what_would_give_a_wrong_figure_is_refused(cli, tiny):
    write("t.txt", TEXTS[:1])

    def refusal(name, *options):
        return cli.refused("score", name, "t.txt", *options)

    assert "lacks weights" in refusal(altered(tiny, "deeper", n_layer=2))
    assert "not a causal" in refusal(altered(tiny, "masked", architectures=["BertForMaskedLM"]))
    tiny.network.save_pretrained("bare")
    assert "tokenizer" in refusal("hf:bare")
    cut = altered(tiny, "cut")
    write("cut/model.safetensors", b"half")
    assert "cannot load" in refusal(cut)
    assert "no config.json" in refusal("hf:.")
    assert "neither a folder nor a name" in refusal("hf:./missing")
    assert f"at most {POSITIONS} tokens" in refusal(tiny.name, "--window", POSITIONS + 1)
    assert "--device" in refusal(tiny.name, "--device", "abacus")
    assert "empty" in cli.refused("score", tiny.name, write("blank.txt", [" ", ""]))

    library = peer("transformers")
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = library.BertConfig(vocab_size=257, initializer_range=0.3, **sizes)
    library.BertLMHeadModel(config).save_pretrained("both-ways")
    tiny.tokenizer.save_pretrained("both-ways")
    assert "sees the tokens that it should predict" in refusal("hf:both-ways")


def test_only_the_ids_that_occur_need_embeddings(cli, tiny):
    shutil.copytree(tiny.folder, "longer")
    tokenizer = peer("transformers").AutoTokenizer.from_pretrained("longer")
    tokenizer.add_tokens(["<image>"])
    tokenizer.save_pretrained("longer")
    found = tallygram.score("hf:longer", TEXTS[:1])
    assert found["log10_prob"] == close(tiny.log10_prob(TEXTS[0]))
    assert "'<image>'" in cli.refused("score", "hf:longer", write("t.txt", ["an <image>"]))


def test_a_model_that_also_takes_images_scores_text(cli, tiny):
    library = peer("transformers")
    text = {"vocab_size": 257, "hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 1, "layer_types": ["full_attention"]}
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
    config = library.Qwen3_5Config(
        text_config=text | {"initializer_range": 0.3},
        vision_config=vision | {"out_hidden_size": 16},
    )
    network = library.Qwen3_5ForConditionalGeneration(config).eval()
    network.save_pretrained("qwen")
    tiny.tokenizer.save_pretrained("qwen")
    ids = tiny.torch.tensor([[0, *tiny.tokenizer.encode("ferry")]])
    loss = network(ids, labels=ids, use_cache=False).loss.item()
    assert tallygram.score("hf:qwen", ["ferry"])["perplexity"] == close(math.exp(loss))

    library.BartConfig(architectures=["BartForConditionalGeneration"]).save_pretrained("bart")
    assert "not a causal" in cli.refused("score", "hf:bart", write("t.txt", ["ferry"]))
