//! Dials the server and supervises a process for each job.
