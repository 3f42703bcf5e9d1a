"""The tokenizers that users can name, each as module:class, so that `--help` imports none."""

MODEL_TOKENIZERS = {
    "unicode": "text.tokenizers:UnicodeTokenizer",
    "whitespace": "text.tokenizers:WhitespaceTokenizer",
    "char": "text.tokenizers:CharacterTokenizer",
    "speech": "text.tokenizers:SpeechTokenizer",
}


# The others serve corpus work alone.
TOKENIZERS = {
    "words": "text.tokenizers:WordTokenizer",
    **MODEL_TOKENIZERS,
    "scikit-learn": "text.tokenizers:ScikitLearnTokenizer",
}


# A tokenizer from a file is named by this and the file's hash.
SUBWORDS = "subwords-"
