"""SQuAD's JSON: articles of paragraphs of questions. A row is a question."""

from typing import Any

from tallygram.command.errors import InputError


def is_squad(value: Any) -> bool:
    articles = value.get("data") if isinstance(value, dict) else None
    first = articles[0] if isinstance(articles, list) and articles else None
    return isinstance(first, dict) and "paragraphs" in first


def squad_records(value: Any, name: str) -> list[dict[str, Any]]:
    """An unanswerable question has no `answers`."""
    try:
        return [
            {
                "id": question["id"],
                "answers": [answer["text"] for answer in question["answers"]],
                "question": question.get("question"),
                "context": paragraph.get("context"),
                "title": article.get("title"),
                "is_impossible": not question["answers"],
            }
            for article in value["data"]
            for paragraph in article["paragraphs"]
            for question in paragraph["qas"]
        ]
    except (KeyError, TypeError):
        raise InputError(
            f"{name} is not laid out as SQuAD is: data, paragraphs, qas, and in each of those an "
            "id and answers with a text; mend it"
        ) from None
