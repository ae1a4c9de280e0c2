-- Never edit a released migration: its checksum is stored. Add a new file.

CREATE TABLE jobs (
    id     BIGINT PRIMARY KEY,
    state  TEXT NOT NULL,
    record TEXT NOT NULL
);

CREATE TABLE events (
    job    BIGINT NOT NULL REFERENCES jobs (id),
    number BIGINT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (job, number)
);

CREATE TABLE tokens (
    sha256 TEXT PRIMARY KEY,
    role   TEXT NOT NULL
);
