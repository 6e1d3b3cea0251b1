"""Fills the audit trail, as a month of use would."""

import time

from api import Api
from gateways import Gateway, Layout
from processes import Sandbox

STRETCH = 50_000
MONTH_US = 29 * 86_400_000_000
# Ids rise with time and stay below those of today, as version 7 UUIDs do.
SQLITE_ID, POSTGRES_ID = "CAST(printf('%c%015d', char(1), n) AS BLOB)", "lpad(to_hex(n), 32, '0')::uuid"
INSERT = """
    WITH RECURSIVE numbers(n) AS (
        SELECT CAST({first} AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {last})
    INSERT INTO audit_records (id, time, event, workspace_id, resource, subject, email, client_id,
        credential_id, tool, outcome, duration_micros, upstream_status, trace_id, detail)
    SELECT {id}, {began} + n * {step}, 'tool.call', 'w' || (n % 10), '/mcp', 'usr_' || (n % 200),
        (n % 200) || '@example.com', 'c' || (n % 5), 'grant', 'get_record_' || (n % 47), 'ok', 1000, 200,
        '4bf92f3577b34da6a3ce929d0e0e4736', ''
    FROM numbers"""


def with_rows(count: int, layout: Layout) -> Layout:
    def start(sandbox: Sandbox, api: Api) -> Gateway:
        gateway = layout(sandbox, api)
        database, began = gateway.database, time.time_ns() // 1000 - MONTH_US
        assert database
        # The overview would otherwise count these rows while calls are measured.
        database.query(
            f"UPDATE audit_tallied SET position = (SELECT max(position) FROM audit_records) + {count}"
        )
        row_id, step = POSTGRES_ID if database.pids else SQLITE_ID, MONTH_US // count
        for first in range(0, count, STRETCH):
            database.query(
                INSERT.format(first=first, last=first + STRETCH - 1, id=row_id, began=began, step=step)
            )
        if database.pids:
            database.query("VACUUM ANALYZE audit_records")
            database.query("CHECKPOINT")
        return gateway

    return start
