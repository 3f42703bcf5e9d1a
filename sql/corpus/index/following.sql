-- One row is a word that follows the phrase, or </s>; the commonest is first. Key: word.
table select unnest({function}(phrase), recursive := true)
