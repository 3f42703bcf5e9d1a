"""Adding a finished run to a report folder."""

import json
import re
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import polars as pl

from tallygram.inputs.skips import skips_table
from tallygram.runs.new_run import NewRun, schema_of
from tallygram.runs.run import PAGE, Run
from tallygram.runs.series import in_order
from tallygram.sql.runs.views import report_script
from tallygram.store.files import replacing
from tallygram.store.folders import MANIFEST, drafting, read_manifest, seal
from tallygram.store.listing import Listing, list_files

_RUN_ID = r"[0-9]{8}T[0-9]{6}\.[0-9]{3}-[0-9a-f]{6}"


def _completed(new: NewRun) -> Run:
    """Write the tables that describe the run, and list all its files."""
    run = new.as_run()
    facts = run.facts()
    spelled = {name: json.dumps(facts[name], ensure_ascii=False) for name in ("inputs", "settings")}
    row = facts | spelled | {"time": datetime.fromisoformat(run.time).replace(tzinfo=None)}
    new.tables.write("runs", pl.DataFrame([row], schema_of("runs")))
    new.tables.write("gates", pl.DataFrame(facts["gates"], schema_of("gates")))
    new.tables.write("skipped", skips_table(new.skips))
    columns = new.tables.scan("examples").collect_schema()
    run = replace(run, gold_lists=columns.get("gold") == pl.List, aligned="wer_steps" in columns)
    files = list_files(new.tables.folder)
    return replace(run, tables=f"runs/{run.run_id}", files=files)


def keep_run(folder: Path, new: NewRun) -> None:
    """Make a temporary report of one run: it has no page yet, and need not outlast a crash."""
    run = _completed(new)
    Listing(new.tables.folder, run.files).link_into(folder / run.tables)
    manifest = seal("report", {"runs": [run.entry()]})
    (folder / MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")


def publish_run(output: Path, new: NewRun) -> None:
    # Imported here, so that a run without a folder does not wait for Jinja.
    from tallygram.runs.pages.page import render_page

    run = _completed(new)
    page = render_page(run, new.tables.scan, output, run.task or output.resolve().name)
    with drafting(output, "report") as draft:
        earlier = read_manifest(output, "report")["runs"] if (output / MANIFEST).exists() else []
        listed = {entry["run_id"] for entry in earlier}
        if run.run_id in listed:
            return  # this step ran before, on a worker that was then lost
        for path in (draft.folder / "runs").glob("*"):
            if re.fullmatch(_RUN_ID, path.name) and path.name not in listed:
                shutil.rmtree(path)  # from a run that was killed as it published
        Listing(new.tables.folder, run.files).link_into(draft.tables)
        with replacing(draft.tables / PAGE) as copy:
            copy.write_text(page, encoding="utf-8", errors="backslashreplace")
        manifest = seal("report", {"runs": [*earlier, run.entry()]})
        runs = [*map(Run.from_entry, earlier), run]
        views = report_script(draft.folder, runs, output)
        # A trial or a backfilled night keeps its page to itself.
        is_latest = in_order(runs)[-1:] == [run]
        draft.publish(manifest, views, run.tables, {PAGE: page} if is_latest else {})
