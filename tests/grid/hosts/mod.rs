//! Agents: confinement, reservations and Slurm pools.
