"""What reading from any database has in common."""

from oddrow.core.display import first_few
from oddrow.core.errors import OddrowError
from oddrow.tables.base import ReadOptions


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def statement(options: ReadOptions, tables: dict[str, str], database: str) -> str:
    """The query to run. `tables` maps each name that a user may give to its quoted form."""
    table, query = options.get("table_name"), options.get("query")
    if table and query:
        raise OddrowError("--table and --query contradict each other. Give one of them.")
    if query:
        return query.strip().rstrip("; \t\r\n")
    if table:
        alike = [name for name in tables if name.lower() == table.lower()]
        if table in tables or len(alike) == 1:
            return f"SELECT * FROM {tables[table if table in tables else alike[0]]}"
    shortest = {form: name for name, form in sorted(tables.items(), key=lambda item: -len(item[0]))}
    listed = first_few(sorted(shortest.values()), most=20) or "none"
    cause = f"has no table {table!r}" if table else "may hold many tables"
    raise OddrowError(f"{database} {cause}. Give --table or --query. Its tables: {listed}.")
