"""The trends in a folder of reports."""

from tallygram.config.inspection import HistorySettings
from tallygram.errors import InputError
from tallygram.flows.connect import connect
from tallygram.flows.outcomes.outcome import Exhibit, Outcome
from tallygram.flows.running.runner import Runner
from tallygram.report.history import render_history, trends
from tallygram.sql.browse import explained
from tallygram.sql.engine import select
from tallygram.sql.working import frame_of
from tallygram.store.files import prepare_output_file, write_text
from tallygram.store.folders import kind_of


def history(settings: HistorySettings, runner: Runner) -> Outcome:
    if settings.folder.is_file() or kind_of(settings.folder) not in ("report", None):
        raise InputError(f"{settings.folder} has no runs; give a folder of reports")
    with connect(settings.folder) as database, explained("reading the runs"):
        figures = frame_of(database, select("history"))
    if not (found := trends(figures, settings.metric)):
        known = ", ".join(figures["metric"].unique(maintain_order=True)) or "none"
        raise InputError(f"no run in {settings.folder} has such a figure; the metrics are: {known}")

    page = settings.output or settings.folder / "history.html"
    if not settings.output and page.exists() and b"<title>History: " not in page.read_bytes():
        raise InputError(f"tallygram did not write {page}; choose another file with -o")
    prepare_output_file(page)
    write_text(page, render_history(settings.folder.resolve().name, found))

    columns = ["system", "metric", "runs", "first", "last", "last change", "trend", "failed runs"]
    exhibits: dict[str, Exhibit] = {}
    for t in found:
        values = t.points[0]["value"], t.points[-1]["value"], t.change
        failed = sum(point["passed"] is False for point in t.points)
        exhibit = exhibits.setdefault(t.signature, Exhibit(t.signature, columns, []))
        exhibit.rows.append((t.system, t.metric, len(t.points), *values, t.sparkline(), failed))
    return Outcome(
        {"trends": [vars(trend) for trend in found]}, list(exhibits.values()), output=page
    )
