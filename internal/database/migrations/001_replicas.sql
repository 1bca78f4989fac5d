-- Each process's latest commit on PostgreSQL, for when its answer is lost.
CREATE TABLE receipts (
    writer TEXT PRIMARY KEY,
    serial INTEGER NOT NULL,
    time   INTEGER NOT NULL
) WITHOUT ROWID;

-- The gateways that share the work. Removing one's row shuts out its writes.
CREATE TABLE replicas (
    id      TEXT PRIMARY KEY, -- new each time that a process joins
    address TEXT NOT NULL,    -- of its process, for messages
    host    TEXT NOT NULL,
    folder  TEXT NOT NULL,    -- the mark in its data folder
    open    BOOLEAN NOT NULL, -- to work that others have heard
    beats   INTEGER NOT NULL
) WITHOUT ROWID;

-- What each of them is in charge of.
CREATE TABLE leases (
    name    TEXT PRIMARY KEY,
    replica TEXT NOT NULL,
    note    TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;
