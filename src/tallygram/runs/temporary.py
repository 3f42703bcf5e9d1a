"""The report of a Python call that named no folder."""

from tallygram.runs.new_run import RunTables
from tallygram.runs.pages.page import render_page
from tallygram.runs.report import Report
from tallygram.runs.run import PAGE
from tallygram.sql.runs.views import report_script
from tallygram.store.files import replacing
from tallygram.store.folders import VIEWS


class TemporaryReport(Report):
    """Most callers only read figures, so its page and views wait until its path is asked for."""

    def __repr__(self) -> str:
        return repr(Report.of(self._folder, self.run))

    def __fspath__(self) -> str:
        folder, run = self._folder, self.run
        if not (folder / VIEWS).exists():
            page = render_page(run, RunTables(folder / run.tables).scan, folder, run.task)
            views = report_script(folder, [run], folder)
            for name, text in {f"{run.tables}/{PAGE}": page, PAGE: page, VIEWS: views}.items():
                with replacing(folder / name) as draft:
                    draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        return str(folder)
