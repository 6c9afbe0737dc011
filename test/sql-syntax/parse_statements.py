"""Parses the output of record-statements.ts with sqlglot, and exits with status 1 on a syntax error."""

import json
import logging
import re
import sys

import sqlglot
from sqlglot import exp

# sqlglot has no grammar for these statements, so each must match its documented form instead.
NAME = r'"[^"]+"'
UNSUPPORTED_STATEMENT = re.compile(
    rf"""LOCK {NAME}\.{NAME}
    |BEGIN READ ONLY
    |UNLOAD \('[^']+'\)\sTO '[^']+'\sIAM_ROLE '[^']+'\sFORMAT CSV NULL AS '[^']+' GZIP PARALLEL OFF MANIFEST VERBOSE
    |CREATE SCHEMA IF NOT EXISTS {NAME} AUTHORIZATION {NAME}
    |GRANT TEMP ON DATABASE {NAME} TO {NAME}
    |GRANT SELECT ON ALL TABLES IN SCHEMA {NAME} TO PUBLIC
    |INSERT INTO {NAME}\.{NAME} FORMAT JSONEachRow""".replace("\n    ", "")
)
CLICKHOUSE_VIEW = re.compile(
    r"CREATE OR REPLACE VIEW (?P<name>\S+) (?P<columns>\(\n.*?\n\) )?AS (?P<query>\(.*\n\))\sCOMMENT (?P<comment>'.*')",
    re.DOTALL,
)


def find_error(sql, dialect):
    if UNSUPPORTED_STATEMENT.fullmatch(sql):
        return None
    # sqlglot has no grammar for the column list and the comment of a ClickHouse view, which have a table's syntax.
    if view := CLICKHOUSE_VIEW.fullmatch(sql):
        table_sql = f"CREATE TABLE {view['name']} {view['columns'] or '(a Int8)'} COMMENT {view['comment']}"
        return find_error(table_sql, dialect) or find_error(f"CREATE VIEW {view['name']} AS {view['query']}", dialect)
    # sqlglot accepts a qualified name after TABLE but not after VIEW, although the syntax is the same.
    sql = re.sub(r"^COMMENT ON VIEW", "COMMENT ON TABLE", sql)
    try:
        expression = sqlglot.parse_one(sql, read=dialect)
    except sqlglot.errors.SqlglotError as error:
        return str(error)
    # sqlglot returns the text of a statement that it cannot parse as a Command, without an error.
    if isinstance(expression, exp.Command):
        return "sqlglot did not recognize the statement."
    return None


def main():
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    recording = json.load(sys.stdin)
    errors = []
    for dialect, statements in recording["statements"].items():
        view_count = sum(bool(re.match(r"CREATE (OR REPLACE )?VIEW", sql)) for sql in statements)
        print(f"{dialect}: {len(statements)} statements, of which {view_count} create a view")
        if view_count < recording["viewCount"]:
            errors.append(f"{dialect}: expected at least {recording['viewCount']} views.")
        for sql in statements:
            if error := find_error(sql, dialect):
                errors.append(f"{dialect}: {error}\n{sql[:300]}")
    if errors:
        sys.exit("\n\n".join(errors))


main()
