"""Fetching, checking and running a transformers model. Only this module imports torch."""

import hashlib
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import torch
import transformers
import xxhash
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from tallygram.command.errors import InputError, TallygramError
from tallygram.command.values import NeuralName
from tallygram.lm.counting.levels import Floats
from tallygram.store.files import key_of

huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True

_SMALL_FILES = ("*.json", "*.txt", "*.model", "*.tiktoken")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # the first kind that a model has
# From a folder alone, so that nothing which the model's files name is fetched or run.
_SAFELY: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}


def usable_device(device: str) -> str:
    try:
        torch.ones(1, device=device).item()
    except Exception as error:  # its type depends on the device and on how torch was built
        raise InputError(
            f"torch cannot use --device {device} ({_reason(error)}); give cpu, or a device that "
            "this machine and this build of torch have"
        ) from None
    return device


def revision_of(name: NeuralName) -> str:
    """The commit on the hub, or a hash of the folder's files."""
    folder = name.base / name.given
    if not folder.is_dir():
        with _quietly():
            return _download(name, None, "config.json").name
    files = sorted({file for kind in (*_SMALL_FILES, *_WEIGHTS) for file in folder.glob(kind)})
    return key_of([[f.name, _content(f.absolute(), f.stat().st_ctime_ns)] for f in files])


@lru_cache(1024)
def _content(file: Path, changed: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()


def _download(name: NeuralName, revision: str | None, *patterns: str) -> Path:
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name.given):
        raise InputError(f"{name} is neither a folder nor a name such as hf:openai-community/gpt2")
    try:
        return Path(
            huggingface_hub.snapshot_download(
                name.given, revision=revision, allow_patterns=[*patterns], ignore_patterns="*/*"
            )
        )
    except (OSError, ValueError, huggingface_hub.errors.HfHubHTTPError) as error:
        raise InputError(
            f"{name} is no folder here, and the hub did not give it ({_reason(error)}); check the "
            "name and the network, and for a private or gated model run `hf auth login`"
        ) from None


def _download_weights(name: NeuralName, revision: str, folder: Path) -> None:
    """Fetch the weights and the tokenizer. Progress shows only if they are not cached."""
    cached = any(any(folder.glob(weights)) for weights in _WEIGHTS)
    with _quietly() if cached else nullcontext():
        for weights in _WEIGHTS:
            if any(_download(name, revision, *_SMALL_FILES, weights).glob(weights)):
                return


class Transformer:
    def __init__(self, name: NeuralName, revision: str, device: str) -> None:
        self._name, self._device = name, device
        folder = name.base / name.given
        local = folder.is_dir()
        if not local:
            with _quietly():
                folder = _download(name, revision, "config.json")
        config = self._causal_config(folder)  # before the weights, which may be gigabytes
        if not local:
            _download_weights(name, revision, folder)
        with self._loading():
            self._tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
            loaded: Any = transformers.AutoModelForCausalLM.from_pretrained(
                folder,
                dtype=torch.float32,
                weights_only=True,
                output_loading_info=True,
                # A config may name code on the hub as its attention. None is torch's own.
                attn_implementation=None,
                **_SAFELY,
            )
            self._network = loaded[0].to(device).eval()
        missing = sorted(loaded[1]["missing_keys"])
        if missing:
            raise InputError(f"{name} lacks weights, such as {missing[0]}; give the whole model")

        tokenizer = self._tokenizer
        marks = [id for id in (tokenizer.bos_token_id, tokenizer.eos_token_id) if id is not None]
        # Without its files, transformers makes a tokenizer of the special tokens alone.
        words = len(tokenizer) - len(tokenizer.all_special_ids)
        if words < 2:
            raise InputError(f"{name} lacks a tokenizer that fits it; save its own beside it")
        if not marks:
            raise InputError(f"{name} has no token to begin a text; set its tokenizer's bos_token")
        self._start = marks[0]
        # A tokenizer may have ids that no text uses and the network lacks, as Gemma 3's has.
        embeddings = self._network.get_input_embeddings(), self._network.get_output_embeddings()
        self._known_ids = min(len(each.weight) for each in embeddings if each is not None)
        self.unknown_id = -1 if tokenizer.unk_token_id is None else tokenizer.unk_token_id
        self.vocabulary = key_of(sorted(tokenizer.get_vocab().items()))
        positions = getattr(config.get_text_config(), "max_position_embeddings", None)
        self.positions: int | None = positions or getattr(config, "max_seq_len", None)
        one, other = self.log10_probs([[self._start, 1, last, last] for last in (0, 1)])
        if abs(one[0] - other[0]) > 1e-4:
            raise self._not_causal("it sees the tokens that it should predict")

    def encode(self, texts: list[str]) -> list[list[int]]:
        """Each text's ids, after the start token."""
        return [[self._start, *ids] for ids in self._cut(texts)["input_ids"]] if texts else []

    def unknown_bytes(self, text: str) -> int:
        """Of the parts that have no token. All of it, if the tokenizer cannot tell which."""
        if not self._tokenizer.is_fast:
            return len(text.encode())
        cut = self._cut(text, return_offsets_mapping=True)
        spans = zip(cut["input_ids"], cut["offset_mapping"], strict=True)
        return sum(len(text[a:b].encode()) for id, (a, b) in spans if id == self.unknown_id)

    def log10_probs(self, windows: Sequence[list[int]]) -> Floats:
        """By window and place, of each id after the first. Short windows are padded at the end."""
        highest = max(map(max, windows))
        if highest >= self._known_ids:
            raise InputError(
                f"{self._name} has no embedding for the token "
                f"{self._tokenizer.convert_ids_to_tokens(highest)!r}, which its tokenizer gives; "
                "save the model's own tokenizer beside it, or take that token out of the text"
            )
        width = max(map(len, windows))
        padded = [ids + [self._start] * (width - len(ids)) for ids in windows]
        try:
            with torch.inference_mode():
                ids = torch.tensor(padded, device=self._device)
                # No token sees a later one, so the padding needs no mask.
                seen = ids[:, :-1]
                mask = torch.ones_like(seen)
                logits = self._network(seen, attention_mask=mask, use_cache=False).logits
                losses = [
                    torch.nn.functional.cross_entropy(own, targets, reduction="none")
                    for own, targets in zip(logits, ids[:, 1:], strict=True)
                ]
        except (RuntimeError, IndexError) as error:  # for lack of memory, or of positions
            raise TallygramError(
                f"{self._name} failed on {len(windows):,} windows of {width - 1:,} tokens "
                f"({_reason(error)}); give a smaller --batch-size or --window"
            ) from None
        nats: Floats = torch.stack(losses).cpu().numpy().astype(np.float64)
        if not np.isfinite(nats).all():
            raise InputError(f"{self._name} gives scores that are no numbers; check its weights")
        return -nats / math.log(10)

    def _causal_config(self, folder: Path) -> Any:
        if not (folder / "config.json").is_file():
            raise InputError(
                f"{self._name} has no config.json; give a model that transformers saved, or "
                "leave out hf: before an n-gram model"
            )
        with self._loading():
            config = transformers.AutoConfig.from_pretrained(folder, **_SAFELY)
        if config.architectures and not any(_is_causal(k, config) for k in config.architectures):
            raise self._not_causal(f"it is a {config.architectures[0]}")
        return config

    def _cut(self, text: str | list[str], **more: bool) -> Any:
        """Tokenize, leaving text that spells a special token, such as <|endoftext|>, as text."""
        return self._tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False, **more
        )

    def _not_causal(self, reason: str) -> InputError:
        return InputError(
            f"{self._name} is not a causal language model: {reason}; give one that predicts the "
            "next token, such as hf:openai-community/gpt2"
        )

    @contextmanager
    def _loading(self) -> Iterator[None]:
        """Quietly, since whatever transformers warns of here is checked afterwards."""
        try:
            with _quietly():
                yield
        except Exception as error:  # each library that reads a file raises its own
            if "trust_remote_code" in str(error):
                raise InputError(
                    f"{self._name} needs code of its own, which tallygram never runs; give a "
                    "model of a kind that transformers has"
                ) from None
            raise InputError(f"cannot load {self._name}: {_reason(error)}") from None


def _is_causal(architecture: str, config: Any) -> bool:
    """Whether the model is causal, or has such a model of text inside, as Qwen 3.5 does.

    An encoder-decoder's class has the same ending, but its decoder alone is no language model.
    """
    if architecture in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.values():
        return True
    return (
        architecture.endswith("ForConditionalGeneration")
        and config.model_type in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
        and not getattr(config, "is_encoder_decoder", False)
    )


# A few, so that a long-lived process does not keep every checkpoint that it has scored.
open_transformer = lru_cache(4)(Transformer)


@contextmanager
def _quietly() -> Iterator[None]:
    """Without transformers' warnings, and without its progress bars and the hub's."""
    log: Any = transformers.logging
    level, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(level)
        if bars:
            log.enable_progress_bar()


def _reason(error: Exception) -> str:
    return re.split(r"\n|\. ", str(error).strip())[0][:200]
