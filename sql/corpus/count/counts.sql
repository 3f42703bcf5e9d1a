-- One row is an n-gram in a source. Key: source, ngram.
select source, n, ngram, count, stored.documents, count * 1e6 / words as per_million
from {stored} as stored
join sources using (source)
