-- What each token allows, as JSON. The server replaces the rows that have none, from its token files.

ALTER TABLE tokens ADD COLUMN record TEXT;
