//! Jobs that move between x86-64 and aarch64: `make test-cross`.
