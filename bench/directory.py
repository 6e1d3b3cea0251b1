"""Fills a deployment with people and workspaces, by bulk SQL."""

import time

from gateways import Database
from trail import insert_rows

SMALL_WORKSPACE = 100
"""So many people are in the workspace `small`, and the rest in `default`. They come last in every list."""
SHARED_CLIENT = "shared"
YEAR_US = 365 * 86_400_000_000

WORKSPACES = """INSERT INTO workspaces (id, name, folded_name, disabled, created_at)
    SELECT 'team' || n, 'Team ' || n, 'team ' || n, FALSE, {created} FROM numbers"""
PEOPLE = """INSERT INTO people (id, issuer, subject, email, folded_email, operator, disabled, created_at)
    SELECT 'usr_' || n, 'doorward', 'usr_' || n, {email}, {email}, FALSE, FALSE, {created} FROM numbers"""
MEMBERSHIPS = """INSERT INTO memberships (person_id, workspace_id, role)
    SELECT 'usr_' || n, {workspace}, 'editor' FROM numbers"""
TOKENS = """INSERT INTO personal_tokens
        (id, hash, key_id, person_id, workspace_id, name, scopes, resource, created_at)
    SELECT 'tok_' || n, {hash}, {hash}, 'usr_' || n, {workspace}, 'laptop', 'mcp:read', '/mcp', {created}
    FROM numbers"""
CLIENTS = """INSERT INTO oauth_clients (id, kind, name, redirect_uris, public, pre_approved, created_at,
        first_used_at, document_due_at, jwks_fetched_at, withdrawn)
    SELECT 'cli_' || n, 'registered', 'App ' || n, 'https://app.example.com/callback', TRUE, FALSE, {created},
        {created}, 0, 0, FALSE FROM numbers"""
GRANTS = """INSERT INTO oauth_grants (id, connection_id, client_id, person_id, workspace_id, scopes, resource,
        destination, created_at, last_used_at, expires_at, generation, rotated_at, rotations)
    SELECT 'grt_' || {client} || n, 'con_' || {client} || n, {client}, 'usr_' || n, {workspace}, 'mcp:read',
        '/mcp', 'app.example.com', {created}, {created}, {expires}, 0, 0, {hash} FROM numbers"""
SESSIONS = """INSERT INTO sessions (id, credential_id, subject, workspace_id, protocol_version,
        client_capabilities, client_name, created_at, last_used_at)
    SELECT 'ses_' || n, 'tok_' || n, 'usr_' || n, {workspace}, '2025-11-25', {hash}, 'app', {created},
        {created} FROM numbers"""
SECRETS = (
    "INSERT INTO {table} (hash, person_id, expires_at) SELECT {hash}, 'usr_' || n, {expires} FROM numbers"
)


def values(database: Database) -> dict[str, str]:
    began = time.time_ns() // 1000 - 60_000_000
    return {
        "email": f"CASE WHEN n < {SMALL_WORKSPACE} THEN 'z' ELSE 'person' END || n || '@example.com'",
        "workspace": f"CASE WHEN n < {SMALL_WORKSPACE} THEN 'small' ELSE 'default' END",
        "hash": f"CAST('hash' || n AS {'bytea' if database.pids else 'BLOB'})",
        "created": f"{began} + n",
        "expires": str(began + YEAR_US),
    }


def add_people(database: Database, count: int) -> None:
    """Each has a token, a session, a browser, an unused link, a client, and a grant to the shared client."""
    given = values(database)
    inserts = [insert.format(**given) for insert in (PEOPLE, MEMBERSHIPS, TOKENS, CLIENTS, SESSIONS)]
    inserts += [GRANTS.format(client=client, **given) for client in ("'cli_' || n", f"'{SHARED_CLIENT}'")]
    inserts += [SECRETS.format(table=table, **given) for table in ("browser_sessions", "sign_in_links")]
    for insert in inserts:
        insert_rows(database, count, insert)


def add_workspaces(database: Database, count: int) -> None:
    insert_rows(database, count, WORKSPACES.format(**values(database)))
