"""Questions of a corpus: SQL on a model, count tables, and phrases."""

from pathlib import Path

from benchmarks.data import data_folder
from benchmarks.harness import TALLYGRAM, Contender, Race, calling, measure, print_seconds
from benchmarks.models import our_model

_QUERIES = (
    "ngram('at the end of the')",
    "ngrams_5 where w4 = 'moor'",
    "ngrams_5 where w1 = 'moor'",
    "ngrams_5 where w5 = 'moor'",
    "matching('as * as')",
)


def lookups(work: Path) -> Race:
    contenders = [calling(query, _query, our_model(work), query) for query in _QUERIES]
    return Race("The order-5 novels model, on an open connection", contenders)


def counting(work: Path) -> Race:
    corpus, counts = data_folder() / "novels/train", work / "counts"
    command = [*TALLYGRAM, "count", corpus, "--by", "file", "--tokenizer", "whitespace"]
    command += ["-o", counts, "--memory", "1GB"]
    contenders = [
        Contender("count", command, cold=[counts, work / "cache"]),
        Contender("count again", command),
        calling("a DuckDB query for each file", _count_in_duckdb, corpus, work),
    ]
    return Race("The novels to order 3 by file, cold cache", contenders)


def finding(work: Path) -> Race:
    command = [*TALLYGRAM, "find", data_folder() / "novels/train", "--tokenizer", "whitespace"]
    again = Contender("find again", [*command, "--phrase", "as * as"])
    measure(again)
    (work / "line.txt").write_text("as soon as\n")
    alone = [*TALLYGRAM, "find", work / "line.txt", "--phrase", "as * as"]
    return Race("A phrase in the novels", [again, Contender("start-up: find in one line", alone)])


def _query(model: str, query: str) -> None:
    import tallygram

    database = tallygram.connect(model)
    database.sql("from ngrams_2 where w1 = 'other'").fetchall()
    print_seconds(lambda: database.sql(f"from {query}").fetchall())


def _count_in_duckdb(corpus: str, work: str) -> None:
    """It keeps no document frequencies."""
    import duckdb

    query = """
        copy (
            with lines as (
                select string_split(line, ' ') as w
                from read_csv($file, columns = {{line: 'varchar'}}, delim = '\t', quote = '',
                    escape = '', header = false, auto_detect = false)
            ),
            windows as (select unnest(w) as a, unnest(w[2:]) as b, unnest(w[3:]) as c from lines)
            select 1 as n, a as ngram, count(*) as count from windows group by a
            union all
            select 2, a || ' ' || b, count(*) from windows where b is not null group by a, b
            union all
            select 3, a || ' ' || b || ' ' || c, count(*) from windows where c is not null
            group by a, b, c
        ) to '{}'
    """

    def count() -> None:
        for path in sorted(Path(corpus).iterdir()):
            target = Path(work, f"duckdb-{path.stem}.parquet")
            duckdb.execute(query.format(target), {"file": str(path)})

    print_seconds(count)
