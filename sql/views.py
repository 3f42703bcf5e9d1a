"""Views as statements."""

from tallygram.sql.engine import identifier

# Each view's SELECT by its name, in an order in which they can be created.
Views = dict[str, str]


def create_view(name: str, query: str) -> str:
    return f"create or replace view {identifier(name)} as\n{query};"


def views_script(views: Views) -> str:
    header = "-- Start DuckDB in this folder, with: duckdb -init views.sql"
    return "\n\n".join([header, *(create_view(*view) for view in views.items())]) + "\n"
