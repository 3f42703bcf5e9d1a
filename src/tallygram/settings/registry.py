"""The formats, tokenizers and text metrics that users can name. A new one is a line here.

Each names its class as module:name under tallygram, so that `--help` imports none of them.
"""

from pkgutil import resolve_name
from typing import Any

# By a value of --input-format, which is also a file's suffix.
FORMATS = {
    "text": "inputs.formats.plain:PlainText",
    "csv": "inputs.formats.delimited:CsvTable",
    "tsv": "inputs.formats.delimited:TsvTable",
    "json": "inputs.formats.json_document:JsonDocument",
    "jsonl": "inputs.formats.json_lines:JsonLines",
    "conll": "inputs.formats.conll:ConllTable",
    "conllu": "inputs.formats.conll:ConlluTable",
    "kaldi": "inputs.formats.transcripts:KaldiText",
    "trn": "inputs.formats.transcripts:TrnText",
    "squad": "inputs.formats.json_document:JsonDocument",
    "harness": "inputs.formats.harness_log:HarnessLog",
    "inspect": "inputs.formats.inspect_log:InspectLog",
}

MODEL_TOKENIZERS = {
    "unicode": "text.tokenizers:UnicodeTokenizer",
    "whitespace": "text.tokenizers:WhitespaceTokenizer",
    "char": "text.tokenizers:CharacterTokenizer",
}
# The others drop punctuation, which a model must predict, and so serve corpus work alone.
TOKENIZERS = {
    "words": "text.tokenizers:WordTokenizer",
    **MODEL_TOKENIZERS,
    "scikit-learn": "text.tokenizers:ScikitLearnTokenizer",
}
# A tokenizer from a file is named by this and the file's hash.
SUBWORDS = "subwords-"

TEXT_METRICS = {
    "rouge": "metrics.rouge:Rouge",
    "bleu": "metrics.bleu:Bleu",
    "chrf": "metrics.chrf:Chrf",
    "chrf++": "metrics.chrf:ChrfPlusPlus",
    "ter": "metrics.ter:Ter",
    "wer": "metrics.error_rates:WordErrorRate",
    "cer": "metrics.error_rates:CharacterErrorRate",
    "exact_match": "metrics.distances:ExactMatch",
    "squad": "metrics.squad:Squad",
    "levenshtein": "metrics.distances:LevenshteinDistance",
    "hamming": "metrics.distances:HammingDistance",
    "cosine": "metrics.cosine:Cosine",
    "soft_cosine": "metrics.soft_cosine:SoftCosine",
}


def load(entry: str) -> Any:
    return resolve_name(f"tallygram.{entry}")
