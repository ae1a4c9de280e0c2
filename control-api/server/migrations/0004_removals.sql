-- The jobs that were removed. Clean-up deletes a job's blobs only if it is listed here, so a
-- database that has lost a job does not cost that job's work.
CREATE TABLE removals (
    job BIGINT PRIMARY KEY
);
