"""Syncs one account each day, then saves a query as CSV. For Airflow 3, with `searchlode` on the worker's PATH."""

import os
from datetime import datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

QUERY = """
SELECT site_url, query, SUM(clicks) AS clicks, SUM(impressions) AS impressions,
  SUM(weighted_position) / SUM(impressions) AS position
FROM gsc_account_web_queries
WHERE account_id = 'acme' AND date >= CURRENT_DATE - 28
GROUP BY site_url, query
ORDER BY clicks DESC, site_url, query
LIMIT 1000
"""

# The commands receive these as environment variables, so the shell never interprets a quote or a $ in them.
ENV = {
    "ACCOUNT": "acme",
    "QUERY": QUERY,
    "CONFIG": os.environ.get("SEARCHLODE_CONFIG", "/opt/airflow/searchlode.yaml"),
    "CSV": os.environ.get("SEARCHLODE_CSV", "/opt/airflow/data/top_queries.csv"),
    # "--aws" acts on the deployed stack; "" syncs into DuckDB on the worker.
    "TARGET": os.environ.get("SEARCHLODE_TARGET", "--aws"),
}

with DAG(
    dag_id="searchlode_acme",
    schedule="0 14 * * *",
    start_date=datetime(2026, 1, 1),
    catchup=False,
    max_active_runs=1,
    # A repeated sync fetches only what is missing.
    default_args={"retries": 3, "retry_delay": timedelta(minutes=20)},
):
    sync = BashOperator(
        task_id="sync",
        # With --no-wait a quota fails the task, which frees the worker until the retry.
        bash_command='searchlode sync $TARGET --config "$CONFIG" --account "$ACCOUNT" --no-wait',
        env=ENV,
        append_env=True,
    )
    save_csv = BashOperator(
        task_id="save_csv",
        # Renamed at the end, so that no reader sees a partial file.
        bash_command=(
            'searchlode sql $TARGET --config "$CONFIG" --format csv "$QUERY" > "$CSV.part" && mv "$CSV.part" "$CSV"'
        ),
        env=ENV,
        append_env=True,
    )
    sync >> save_csv
