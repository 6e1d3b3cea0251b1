//! The `doorward` binary, driven as its users drive it.
#![cfg(test)]

#[macro_use(on_each_database)]
extern crate doorward_support;

mod account;
mod admin_api;
mod administration;
mod apply;
mod approvals;
mod audit;
mod backup;
mod bounds;
mod budgets;
mod config;
mod credentials;
mod delivery;
mod doctor;
mod expiry;
mod files;
mod fuzz;
mod gates;
mod grpc_sources;
mod harness;
mod housekeeping;
mod invitations;
mod large_results;
mod limits;
mod manual;
mod mcp_servers;
mod mcp_source;
mod memory;
mod modules;
mod notes;
mod oauth;
mod people;
mod permissions;
mod postgres;
mod prompts;
mod providers;
mod reload;
mod replies;
mod scripts;
mod search_mode;
mod second_person;
mod semantic_search;
mod sign_in;
mod sources;
mod split;
mod start;
mod surface;
mod telemetry;
mod tls;
mod upgrade;
mod upstream;
mod webhooks;
