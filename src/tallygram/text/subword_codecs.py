"""SentencePiece and Hugging Face's tokenizers, as the same two functions between text and ids."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from tallygram.extras import require_package

_ADDED_UNKNOWN = "\0unknown"


@dataclass(frozen=True)
class Codec:
    pieces: dict[int, str]
    unknown_id: int | None
    encode: Callable[[list[str]], list[list[int]]]
    decode: Callable[[list[int]], str]
    unknown_texts: Callable[[str], list[str]]  # what each unknown piece of a text stands for


@lru_cache(4)
def codec_of(content: bytes) -> Codec:
    is_json = re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', content)
    return _hugging_face(content) if is_json else _sentencepiece(content)


def _sentencepiece(content: bytes) -> Codec:
    require_package("sentencepiece", "a SentencePiece model")
    from sentencepiece import SentencePieceProcessor

    library = SentencePieceProcessor(num_threads=1)
    library.LoadFromSerializedProto(content)
    pieces = {id: library.id_to_piece(id) for id in range(library.get_piece_size())}

    def unknown_texts(text: str) -> list[str]:
        cut = zip(library.encode(text), library.encode(text, out_type=str), strict=True)
        return [own for id, own in cut if id == library.unk_id()]

    return Codec(pieces, library.unk_id(), library.encode, library.decode, unknown_texts)


def _hugging_face(content: bytes) -> Codec:
    require_package("tokenizers", "a tokenizer.json")
    from tokenizers import Tokenizer

    # These prepare a network's input: they cut a text short, add to it, or cut it at random.
    described = json.loads(content) | dict.fromkeys(("truncation", "padding", "post_processor"))
    model = described["model"]
    for sampling in ("dropout", "alpha", "nbest_size"):
        model.pop(sampling, None)
    if "merges" in model and model.get("unk_token") not in model["vocab"]:
        # Without this piece, BPE silently drops the characters that it lacks.
        model["vocab"][_ADDED_UNKNOWN] = max(model["vocab"].values()) + 1
        model["unk_token"] = _ADDED_UNKNOWN
    library = Tokenizer.from_str(json.dumps(described))
    library.encode_special_tokens = True  # so that "[SEP]" in a text is text

    def encode(texts: list[str]) -> list[list[int]]:
        return [each.ids for each in library.encode_batch_fast(texts, add_special_tokens=False)]

    unknown = model.get("unk_token")
    unknown_id = library.token_to_id(unknown) if unknown else model.get("unk_id")

    def unknown_texts(text: str) -> list[str]:
        cut = library.encode(text, add_special_tokens=False)
        spans = zip(cut.ids, cut.offsets, strict=True)
        return [text[start:end] for id, (start, end) in spans if id == unknown_id]

    return Codec(
        {id: piece for piece, id in library.get_vocab().items()},
        unknown_id,
        encode,
        lambda ids: library.decode(ids, skip_special_tokens=False),
        unknown_texts,
    )
