"""Saving a query's rows to a file."""

import polars as pl

from tallygram.command.errors import InputError
from tallygram.command.inspection import SqlSettings
from tallygram.command.outcome import Outcome
from tallygram.command.runner import Runner
from tallygram.command.values import Input
from tallygram.inputs.sources import matching_files
from tallygram.sql.advice import advice
from tallygram.sql.browse import explained, last_result, save_result
from tallygram.sql.connecting import connect, names_shards
from tallygram.store.cache import scratch_folder
from tallygram.store.files import prepare_output_file
from tallygram.store.table_files import refuse_lost_numbers, scan_parquet, write_table


def save_query(settings: SqlSettings, runner: Runner) -> Outcome:
    rows, warnings = runner.call("query", _save, settings)
    return Outcome(
        {"rows": rows}, [], notes=[f"Rows: {rows:,}"], warnings=warnings, output=settings.output
    )


def _save(settings: SqlSettings) -> tuple[int, list[str]]:
    assert settings.output is not None
    for named in (settings.folder, *(path for _, path in settings.attach)):
        if settings.output.exists() and names_shards(named):
            prepare_output_file(settings.output, matching_files(Input(str(named))))
    warnings = [*advice(settings.folder, settings.query or "")]
    with (
        connect(settings.folder, settings.attach, warnings.append) as database,
        scratch_folder() as scratch,
    ):
        result = scratch / "result.parquet"
        with explained("the query", database):
            relation = last_result(database, settings.query or "")
            if relation is None:
                raise InputError("the query gives no table to write; end it with a SELECT")
            save_result(relation, result)
        try:
            nested = scan_parquet(result).select(pl.selectors.nested())
            if settings.output.suffix.lower() != ".parquet" and nested.collect_schema():
                for batch in nested.collect_batches():
                    refuse_lost_numbers(batch, settings.output)
            write_table(scan_parquet(result), settings.output)
        except pl.exceptions.PolarsError as error:
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"cannot write {settings.output}: {reason}; cast that column to varchar"
            ) from None
        return int(scan_parquet(result).select(pl.len()).collect().item()), warnings
