-- One row is a word. Key: id, or word.
select id, word, count
from {stored}
