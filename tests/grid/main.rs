//! The grid, with real servers, agents and guests on loopback.

mod api;
mod commands;
mod failures;
mod files;
mod harness;
mod limits;
mod moving;
mod ranks;
mod services;
mod steps;
