-- Single values: which server and which store the database has, and the highest job id so far.
CREATE TABLE facts (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- The lengths to which each job's logs were last cut back.
CREATE TABLE cuts (
    job    BIGINT PRIMARY KEY REFERENCES jobs (id),
    record TEXT NOT NULL
);
