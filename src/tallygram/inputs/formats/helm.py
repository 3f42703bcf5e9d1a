"""HELM's instances, whose `references` hold the wrong options of a question beside the right."""

from typing import Any


def with_gold(record: dict[str, Any]) -> dict[str, Any]:
    """Give a record of instances.json or scenario_state.json its `gold`, and leave others alone.

    Only the references that are tagged as correct stay in `references`. Where the model was asked
    for an option's letter, `gold` is that letter.
    """
    instance = record.get("instance", record)
    references = instance.get("references") if isinstance(instance, dict) else None
    if not (isinstance(references, list) and references and all(map(_is_reference, references))):
        return record
    correct = [each for each in references if "correct" in each["tags"]]
    gold = [each["output"]["text"] for each in correct]
    options = record.get("output_mapping")
    if isinstance(options, dict):
        gold = [letter for letter, text in options.items() if text in gold]
    instance = instance | {"references": correct}
    record = record | {"instance": instance} if "instance" in record else instance
    return {"gold": gold[0] if len(gold) == 1 else gold or None} | record


def _is_reference(value: Any) -> bool:
    if not (isinstance(value, dict) and isinstance(value.get("tags"), list)):
        return False
    return isinstance(value.get("output"), dict) and "text" in value["output"]
