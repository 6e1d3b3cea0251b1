//! Turns OpenAPI documents into MCP tools.
