"""The usual names of columns, in the form that `folded` gives."""

from collections.abc import Sequence

ID = (
    *("uid", "guid", "idx", "index", "key", "qid", "example_id", "sample_id", "item_id", "row_id"),
    *("doc_id", "utt_id", "utterance_id", "segment_id", "sentence_id", "question_id", "image_id"),
    *("custom_id", "instance_id"),
)
# pandas' own name for an index that has none.
INDEX = "__index_level_0__"
# What it is called after a CSV file was read back by pandas or Polars, and written again.
INDEXES = (INDEX, "Unnamed: 0", "Unnamed: 0.1", "")
GOLD = (
    *("gold", "reference", "references", "ref", "refs", "target", "truth", "ground_truth"),
    *("y_true", "true", "actual", "expected", "gold_label", "true_label", "gold_tags"),
)
PRED = (
    *("pred", "preds", "prediction", "predictions", "predicted", "y_pred", "hypothesis", "hyp"),
    *("candidate", "output", "generated", "pred_label", "predicted_label", "pred_tags"),
)
LABEL = ("label", "labels", "class", "category", "tag", "tags", "y")
GENERATED = ("text", "summary", "translation", "transcript", "transcription", "caption")
ANSWER = ("answers", "answer")
TEXT = ("text", "content", "raw_content", "sentence", "document", "body")
CHAT = ("messages", "conversations", "conversation")
# Beside a chat, these hold what its turns speak of or answer to.
CHAT_FRAMING = ("system", "system_prompt", "tools", "image", "images", "video", "videos", "audio")

# Seeing one of these marks a row as a header, so those that are common as values are left out.
HEADER = {"id", "ngram", "count", "word", "summary", "translation", "prompt", "context", "score"}
HEADER |= {*ID, *GOLD, *PRED, *LABEL, *TEXT} - {"true", "y", "generated", "expected", "actual"}


def folded(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def likeliest_id(columns: Sequence[str]) -> str | None:
    """Where ids are only shown, several usual names are no reason to stop."""
    by_name = {folded(column): column for column in reversed(columns)}
    return next((by_name[name] for name in ("id", *ID) if name in by_name), None)
