//! The gRPC contracts between Doorward's roles, and their clients.
