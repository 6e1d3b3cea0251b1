"""Fills the audit trail, as a month of use would. Each person and each tool goes with one client only."""

import time

from api import Api
from gateways import Database, Gateway, Layout
from processes import Sandbox

STRETCH = 50_000
MONTH_US = 29 * 86_400_000_000
# Ids rise with time and stay below those of today, as version 7 UUIDs do.
SQLITE_ID, POSTGRES_ID = "CAST(printf('%c%015d', char(1), n) AS BLOB)", "lpad(to_hex(n), 32, '0')::uuid"
INSERT = """
    INSERT INTO audit_records (id, time, event, workspace_id, resource, subject, email, client_id,
        credential_id, tool, outcome, duration_micros, upstream_status, trace_id, detail)
    SELECT {id}, {began} + n * {step}, CASE n % 997 WHEN 0 THEN 'token.revoked' ELSE 'tool.call' END,
        CASE n % 11 WHEN 0 THEN 'small' ELSE 'default' END, '/mcp',
        'usr_' || (n % 200), (n % 200) || '@example.com', 'c' || (n % 5), 'grant',
        'get_record_' || (n % 45), CASE n % 31 WHEN 0 THEN 'error' WHEN 1 THEN 'denied' ELSE 'ok' END,
        1000 + n * 7919 % 200000, 200, '4bf92f3577b34da6a3ce929d0e0e4736', ''
    FROM numbers"""


def fill(database: Database, count: int) -> None:
    row_id = POSTGRES_ID if database.pids else SQLITE_ID
    began, step = time.time_ns() // 1000 - MONTH_US, MONTH_US // count
    insert_rows(database, count, INSERT.format(id=row_id, began=began, step=step))


def insert_rows(database: Database, count: int, insert: str) -> None:
    """`insert` selects from the table `numbers`, whose column `n` runs from 0 to `count` - 1."""
    for first in range(0, count, STRETCH):
        last = min(first + STRETCH, count) - 1
        numbers = f"SELECT CAST({first} AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {last}"
        database.query(f"WITH RECURSIVE numbers(n) AS ({numbers}) {insert}")


def with_rows(count: int, layout: Layout) -> Layout:
    def start(sandbox: Sandbox, api: Api) -> Gateway:
        gateway = layout(sandbox, api)
        database = gateway.database
        assert database
        # The overview would otherwise count these rows while calls are measured.
        database.query(
            f"UPDATE audit_tallied SET position = (SELECT max(position) FROM audit_records) + {count}"
        )
        fill(database, count)
        if database.pids:
            database.query("VACUUM ANALYZE audit_records")
            database.query("CHECKPOINT")
        return gateway

    return start
