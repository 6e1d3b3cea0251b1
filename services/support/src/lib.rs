//! Plumbing that several Doorward services need.
