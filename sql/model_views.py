"""The views of a model. Its files hold word ids, and the views spell them out."""

from pathlib import Path
from typing import Any

from tallygram.sql.engine import read_parquet, select
from tallygram.sql.views import Views


def model_views(manifest: dict[str, Any], folder: Path = Path()) -> Views:
    tables = folder / manifest["tables"]
    order = manifest["settings"]["order"]
    if "components" in manifest:
        return {
            name: f"from {read_parquet(tables, f'{name}.parquet')}"
            for name in ("vocab", "components")
        }
    counted = manifest["counts"] != "absent"
    backoff = "stored.backoff" if manifest["backs_off"] else "null"
    views = {"vocab": select("model/vocab").format(stored=read_parquet(tables, "vocab.parquet"))}
    for table, highest in (("ngrams", order), ("contexts", order - 1)):
        for n in range(1, highest + 1):
            places = range(1, n + 1)
            views[f"{table}_{n}"] = select(f"model/{table}_n").format(
                words=", ".join(f"v{i}.word as w{i}" for i in places),
                backoff=backoff,
                count="stored.count" if counted else "null",
                total="stored.total" if counted else "null",
                stored=read_parquet(tables, f"{table}_{n}/[0-9]*.parquet"),
                joins="\n".join(f"join vocab as v{i} on v{i}.id = stored.w{i}" for i in places),
            )
    comment, _, one_order = select("model/ngrams").partition("\n")
    views["ngrams"] = f"{comment}\n" + "\nunion all\n".join(
        one_order.format(order=n, words=", ".join(f"w{i}" for i in range(1, n + 1)))
        for n in range(1, order + 1)
    )
    if "skipped.parquet" in manifest["files"]:
        views["skipped"] = f"from {read_parquet(tables, 'skipped.parquet')}"
    return views
