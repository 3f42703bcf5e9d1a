-- One row is a special word that the corpus has. Key: word.
select word, count, mass from totals where word in ('<unk>', '<s>', '</s>')
