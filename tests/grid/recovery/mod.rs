//! The faults of the control plane and its storage.
