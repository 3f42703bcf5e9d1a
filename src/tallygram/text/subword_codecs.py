"""SentencePiece and Hugging Face's tokenizers, as the same functions between text and ids."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from tallygram.command.imports import require_extra

_ADDED_UNKNOWN = "\0unknown"
_PIECE_TAG = b"\x0a"  # field 1 of SentencePiece's protocol buffer, which comes first


@dataclass(frozen=True)
class Codec:
    pieces: dict[int, str]
    unknown_id: int | None
    encode: Callable[[list[str]], list[list[int]]]
    decode: Callable[[list[int]], str]
    sources: Callable[[str], list[str]]  # for each id of a text, what it stands for if unknown
    spells_unknown: bool = False  # whether the library writes an unknown piece as that text


def is_json(content: bytes) -> bool:
    return bool(re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', content))


def codec_of(content: bytes) -> Codec:
    return _hugging_face(content) if is_json(content) else _sentencepiece(content)


def _sentencepiece(content: bytes) -> Codec:
    require_extra("subwords", "a SentencePiece model", "sentencepiece")
    from sentencepiece import SentencePieceProcessor

    library = SentencePieceProcessor(num_threads=1)
    library.LoadFromSerializedProto(content)
    if _has_only_pieces(content):
        raise ValueError("it ends before its settings")
    pieces = {id: library.id_to_piece(id) for id in range(library.get_piece_size())}
    functions = library.encode, library.decode, library.encode_as_pieces
    return Codec(pieces, library.unk_id(), *functions, spells_unknown=True)


def _has_only_pieces(content: bytes) -> bool:
    """Whether the file was cut off between two pieces, where the library would still load it."""
    place = 0
    while content[place : place + 1] == _PIECE_TAG:
        # A piece's size follows in groups of 7 bits, of which all but the last have the high bit.
        size, shift = 0, 0
        while True:
            place += 1
            size, shift = size | (content[place] & 0x7F) << shift, shift + 7
            if content[place] < 0x80:
                break
        place += 1 + size
    return place == len(content)


def _hugging_face(content: bytes) -> Codec:
    require_extra("subwords", "a tokenizer.json", "tokenizers")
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

    def sources(text: str) -> list[str]:
        offsets = library.encode(text, add_special_tokens=False).offsets
        return [text[start:end] for start, end in offsets]

    unknown = model.get("unk_token")
    return Codec(
        {id: piece for piece, id in library.get_vocab().items()},
        library.token_to_id(unknown) if unknown else model.get("unk_id"),
        encode,
        lambda ids: library.decode(ids, skip_special_tokens=False),
        sources,
    )
