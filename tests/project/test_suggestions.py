import pytest

from tallygram.cli.suggestions import flag_mistake
from tallygram.command.options import as_flag
from tallygram.command.table import COMMANDS, TASK_WORDS


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("trian a.txt", "did you mean `tallygram train`?"),
        ("eval lables a b", "did you mean `tallygram eval labels`?"),
        ("eval bleu", "did you mean `tallygram eval text`?"),
        ("eval zebra", "choose from eval labels, eval text"),
        ("labels a b", "did you mean `tallygram eval labels`?"),
        ("keywords --help", "did you mean `tallygram count`?"),
        ("concordance", "did you mean `tallygram find`?"),
        ("memorisation", "did you mean `tallygram trace`?"),
        ("contamination", "`tallygram decontaminate` or `tallygram overlap`?"),
        ("zebra", "see `tallygram --help`"),
        ("train a.txt --ouput m", "no flag --ouput; did you mean --output?"),
        ("train a.txt --out=m", "no flag --out; did you mean --output?"),
        ("train a.txt -o m -order 3", "did you mean --order?"),
        ("train a.txt -o m --vocab_size 3", "did you mean --vocab-size?"),
        ("train a.txt -o m --zebra", "see `tallygram train --help`"),
        ("score --model m a.txt", "give MODEL without one"),
        ("evl", "did you mean `tallygram eval`?"),
    ],
)
def test_a_mistake_gets_the_nearest_command_or_flag(cli, typed, advice):
    assert advice in cli.refused(*typed.split())


def test_no_true_flag_or_value_is_taken_for_a_mistake():
    for name, command in COMMANDS.items():
        declared = command.settings.declarations()
        flags = [as_flag(key) for key, option in declared.items() if not option.positional]
        flags += [option.short for option in declared.values() if option.short]
        values = ["-", "-1.5", "-- a comment\nselect 1", "--", "--file.txt"]
        assert flag_mistake(name, [*flags, "--json", *values]) is None


def test_every_task_word_leads_to_a_command():
    assert TASK_WORDS.keys() <= COMMANDS.keys()
