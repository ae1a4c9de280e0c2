//! The grid, with real servers, agents and guests on loopback.

mod access;
mod api;
mod commands;
mod failures;
mod files;
mod hosts;
mod keeping;
mod large;
mod limits;
mod live;
mod moving;
mod parity;
mod planning;
mod profiles;
mod ranks;
mod recovery;
mod released;
mod services;
mod storage;
mod unflushed;
