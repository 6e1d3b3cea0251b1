//! Doorward's HTTP edge: MCP framing over the gRPC services.
