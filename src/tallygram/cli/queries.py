"""`tallygram sql` on the terminal: one query, a script on standard input, or a prompt."""

import contextlib
import csv
import sys
from pathlib import Path

from tallygram.cli.printing import as_json, print_latex, print_markdown, print_table, say
from tallygram.command.errors import InputError
from tallygram.command.inspection import SqlSettings
from tallygram.sql.advice import advice
from tallygram.sql.browse import explained, last_result, statements, view_names
from tallygram.sql.connecting import connect
from tallygram.sql.engine import Connection
from tallygram.store.url_names import with_urls

_MOST_TABLE_ROWS = 1000


def answer_queries(settings: SqlSettings, format: str) -> None:
    with connect(settings.folder, settings.attach, _warn) as database:
        if settings.query is not None:
            _answer(database, settings.folder, settings.query, format)
        elif sys.stdin.isatty():
            _prompt(database, settings.folder, format)
        else:
            try:
                script = sys.stdin.buffer.read().decode("utf-8-sig")
            except UnicodeDecodeError:
                raise InputError("the SQL on standard input is not valid UTF-8") from None
            for statement in statements(database, script):
                _answer(database, settings.folder, statement, format)


def _warn(text: str) -> None:
    say(f"warning: {with_urls(text)}")


def _answer(database: Connection, folder: Path, query: str, format: str) -> None:
    for text in advice(folder, query):
        _warn(text)
    with explained("the query", database):
        result = last_result(database, query)
        if result is None:
            return
        columns = _distinct(result.columns)
        if format == "table":
            rows = result.limit(_MOST_TABLE_ROWS + 1).fetchall()
            if columns == ["explain_key", "explain_value"]:
                print(*(plan for _, plan in rows), sep="\n")
                return
            print_table(columns, rows[:_MOST_TABLE_ROWS], rounded=False)
            if len(rows) > _MOST_TABLE_ROWS:
                say(f"these are the first {_MOST_TABLE_ROWS:,} rows; --format csv or -o gives all")
        elif format in ("markdown", "latex"):
            rows = result.limit(_MOST_TABLE_ROWS + 1).fetchall()
            if len(rows) > _MOST_TABLE_ROWS:
                raise InputError(
                    f"--format {format} prints at most {_MOST_TABLE_ROWS:,} rows; "
                    "add a LIMIT to the query, or use --format csv"
                )
            (print_markdown if format == "markdown" else print_latex)(columns, rows)
        elif format == "csv":
            rows_in_turn = result.iter_rows()
            writer = csv.writer(sys.stdout, lineterminator="\n")
            writer.writerow(columns)
            for row in rows_in_turn:
                writer.writerow(as_json(v) if isinstance(v, list | dict | bool) else v for v in row)
        else:
            opening = "["
            for row in result.iter_rows():
                print(opening + as_json(dict(zip(columns, row, strict=True))), end="")
                opening = ",\n "
            print("[]" if opening == "[" else "]")


def _distinct(columns: list[str]) -> list[str]:
    """Rename repeated columns, which would hide each other in a JSON object."""
    names: list[str] = []
    for name in columns:
        while name in names:
            name += "_1"
        names.append(name)
    return names


def _prompt(database: Connection, folder: Path, format: str) -> None:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401 (gives input() editing and history)
    say(f"Views: {', '.join(view_names(database))}\nEnd a query with ; and leave with Ctrl-D.")
    query = ""
    while True:
        try:
            query += input("...> " if query else "sql> ") + "\n"
            if query.strip().rstrip(";") in ("exit", "quit", ".exit", ".quit"):
                return
            if not query.strip() or query.rstrip().endswith(";"):
                complete, query = query, ""
                _answer(database, folder, complete, format)
        except InputError as error:
            say(f"error: {with_urls(str(error))}")
        except KeyboardInterrupt:
            query = ""
            print()
        except EOFError:
            print()
            return
