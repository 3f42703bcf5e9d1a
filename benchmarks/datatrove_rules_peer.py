"""datatrove's two Gopher filters, on every core.

python datatrove_rules_peer.py INPUT_FOLDER WORK_FOLDER
"""

import os
import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.filters import GopherQualityFilter, GopherRepetitionFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.word_tokenizers import WordTokenizer


class Spaces(WordTokenizer):
    """Far quicker than its default, spaCy's. The novels have spaces around punctuation."""

    def word_tokenize(self, text):
        return text.split()

    sent_tokenize = span_tokenize = None


def main(shards, work):
    cores = len(os.sched_getaffinity(0))
    # Without --language, clean does not apply the rules for English either.
    english = {"min_avg_word_length": None, "max_avg_word_length": None, "min_stop_words": None}
    pipeline = [
        JsonlReader(shards),
        GopherRepetitionFilter(language=Spaces()),
        GopherQualityFilter(language=Spaces(), **english),
        JsonlWriter(f"{work}/kept", compression=None),
    ]
    LocalPipelineExecutor(pipeline, cores, cores, f"{work}/log", start_method="fork").run()


if __name__ == "__main__":
    main(*sys.argv[1:])
