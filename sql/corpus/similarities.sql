-- One row is two corpora that share a word, in either order. Key: baseline, corpus.
with weights as (
    select
        corpus,
        ngram as word,
        count::double as count,
        -- As scikit-learn's TfidfVectorizer(sublinear_tf=True), with each corpus as a document.
        (1 + ln(count)) * (1 + ln(($corpora + 1) / (count(*) over (partition by ngram) + 1))) as tfidf
    from counts
    where n = 1
),

products as (
    select
        theirs.corpus as baseline,
        ours.corpus,
        sum(ours.count * theirs.count) as of_counts,
        sum(ours.tfidf * theirs.tfidf) as of_tfidf,
        sum(ours.count) as known_words
    from weights as ours
    join weights as theirs using (word)
    group by theirs.corpus, ours.corpus
),

own as (
    from products
    where baseline = corpus
)

select
    products.baseline,
    products.corpus,
    least(products.of_counts / sqrt(ours.of_counts * theirs.of_counts), 1) as cosine,
    least(products.of_tfidf / sqrt(ours.of_tfidf * theirs.of_tfidf), 1) as tfidf_cosine,
    1 - products.known_words / ours.known_words as oov_rate
from products
join own as ours on ours.corpus = products.corpus
join own as theirs on theirs.corpus = products.baseline
