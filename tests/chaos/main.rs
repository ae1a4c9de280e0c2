//! Real processes under random crashes: `make chaos`.
