"""datatrove's MinHash de-duplication, with its default settings, on every core.

python datatrove_peer.py INPUT_FOLDER WORK_FOLDER
"""

import os
import sys
from pathlib import Path

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.word_tokenizers import WordTokenizer


class Spaces(WordTokenizer):
    """Far quicker than its default, spaCy's, and enough for text without punctuation."""

    def word_tokenize(self, text):
        return text.split()

    sent_tokenize = span_tokenize = None


def main(shards, work):
    config, cores = minhash.MinhashConfig(), len(os.sched_getaffinity(0))
    language = Spaces()
    signatures, buckets, removed, kept = (f"{work}/{name}" for name in ("s", "b", "r", "kept"))
    stages = [
        (cores, [JsonlReader(shards), minhash.MinhashDedupSignature(signatures, config, language)]),
        (config.num_buckets, [minhash.MinhashDedupBuckets(signatures, buckets, config=config)]),
        (1, [minhash.MinhashDedupCluster(buckets, removed, config)]),
        (cores, [JsonlReader(shards), minhash.MinhashDedupFilter(removed), JsonlWriter(kept)]),
    ]
    for number, (tasks, pipeline) in enumerate(stages):
        logs = str(Path(work, f"log-{number}"))
        LocalPipelineExecutor(pipeline, tasks, cores, logs, start_method="fork").run()


if __name__ == "__main__":
    main(*sys.argv[1:])
