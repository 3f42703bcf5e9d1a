"""A record's text where it lies in several places: columns, a list's items or a chat's turns.

A record's *framing* is what tells it from another with the same texts: who speaks, a system prompt
that is left out, an image, a tool call, and which column holds which text.
"""

import json
from collections.abc import Sequence
from typing import Any

import xxhash

from tallygram.text.parts import PART_BREAK

# The keys of a turn's speaker and of what is said: the usual ones, and ShareGPT's.
_TURN_KEYS = (("role", "content"), ("from", "value"))
_SYSTEM_ROLES = ("system", "developer")
_ALTERNATING_ROLES = (("user", "human"), ("assistant", "gpt"))


class Joined(str):
    """Stands for a column whose cells are joined from others'. Messages and cache keys show it."""

    columns: tuple[str, ...]
    framing_columns: tuple[str, ...]
    with_system_prompts: bool

    @classmethod
    def of(
        cls, columns: Sequence[str], framing_columns: Sequence[str], with_system_prompts: bool
    ) -> "Joined":
        joined = cls(" + ".join(columns) + ("" if with_system_prompts else " (the turns)"))
        joined.columns, joined.framing_columns = tuple(columns), tuple(framing_columns)
        joined.with_system_prompts = with_system_prompts
        return joined

    def read(self, cells: Sequence[Any]) -> tuple[str | None, int]:
        """A record's text, or None if it has none, and a hash of its framing, or 0.

        `cells` are those of `columns` and `framing_columns`. Raises TypeError if one is no text.
        """
        own, beside = cells[: len(self.columns)], cells[len(self.columns) :]
        if all(cell is None for cell in own):
            return None, 0
        texts: list[str] = []
        framing = [cell for cell in beside if cell]
        for place, cell in enumerate(own):
            if place:
                framing.append(len(texts))
            if is_chat(cell):
                self._add_turns(cell, texts, framing)
            else:
                _add_content(cell, texts, framing)
        return PART_BREAK.join(texts), _hashed(framing)

    def _add_turns(self, turns: list[Any], texts: list[str], framing: list[Any]) -> None:
        spoken = 0
        for turn in turns:
            keys = _keys_of_turn(turn)
            if keys is None:
                raise TypeError
            role, content = str(turn[keys[0]]).lower(), turn.get(keys[1])
            if role in _SYSTEM_ROLES and not self.with_system_prompts:
                framing.append([len(texts), role, content])
                continue
            # The usual order is no framing, so that a chat is like itself with one turn more.
            if role not in _ALTERNATING_ROLES[spoken % 2]:
                framing.append([len(texts), role])
            spoken += 1
            said: list[str] = []
            _add_content(content, said, framing)
            texts.append("\n".join(said))
            if len(turn) > 2 or content is None:
                others = {k: v for k, v in turn.items() if k not in keys and v is not None}
                if others:
                    framing.append([len(texts), others])


class WholeCells(str):
    """A column's name, where its cells are wanted with their lists and objects."""


def is_chat(cell: Any) -> bool:
    """By any turn, so that a chat with a broken one is a bad record and no other kind of list."""
    return isinstance(cell, list) and any(map(_keys_of_turn, cell))


def speaker_of(turn: Any) -> str | None:
    """`user` or `assistant` by any of their names, or else the role. None if it is no turn."""
    keys = _keys_of_turn(turn)
    if keys is None:
        return None
    role = str(turn[keys[0]]).lower()
    if role in ("model", "bot"):
        return "assistant"
    return next((alike[0] for alike in _ALTERNATING_ROLES if role in alike), role)


def _keys_of_turn(turn: Any) -> tuple[str, str] | None:
    if isinstance(turn, dict):
        for speaker, said in _TURN_KEYS:
            # A turn that only calls a tool may say nothing.
            if turn.get(speaker) is not None and (said in turn or "tool_calls" in turn):
                return speaker, said
    return None


def _add_content(content: Any, texts: list[str], framing: list[Any]) -> None:
    """Content is a text, or a list of texts and typed parts such as {"type": "text", ...}."""
    if isinstance(content, list):
        for part in content:
            _add_content(part, texts, framing)
    elif isinstance(content, dict):
        if isinstance(content.get("text"), str):
            texts.append(content["text"])
        elif content.get("type"):
            framing.append(content)
        else:
            raise TypeError
    elif isinstance(content, bytes):
        texts.append(_decoded(content))
    elif content not in (None, "") and content == content:  # NaN is pandas' missing value
        texts.append(str(content).lower() if isinstance(content, bool) else str(content))


def _decoded(content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise TypeError from None


def _hashed(framing: list[Any]) -> int:
    if not framing:
        return 0
    spelled = json.dumps(_without_nulls(framing), sort_keys=True, default=repr)
    return xxhash.xxh3_64_intdigest(spelled.encode())


def _without_nulls(value: Any) -> Any:
    """Parquet gives every object all the keys that any has."""
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
