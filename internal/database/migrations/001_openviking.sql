-- Each agent's work with an OpenViking server, which one process does at a time.
CREATE TABLE ov_sync (
    account  TEXT NOT NULL,
    agent    TEXT NOT NULL,
    family   TEXT NOT NULL,                  -- random; starts each of its rooms' tags
    holder   TEXT NOT NULL,
    claimed  INTEGER NOT NULL,               -- until when
    batch    TEXT NOT NULL DEFAULT '',       -- JSON, while the server has one
    erased   INTEGER NOT NULL DEFAULT 0,     -- the last of ov_erasures that is done
    restored BOOLEAN NOT NULL DEFAULT FALSE, -- until the server has been taken back too
    PRIMARY KEY (account, agent)
) WITHOUT ROWID;

-- How far each room has been sent. Its folders on the server are named by a
-- random tag, so that no other database's room can have them.
CREATE TABLE ov_rooms (
    room   INTEGER PRIMARY KEY,
    tag    TEXT NOT NULL,
    cursor INTEGER NOT NULL DEFAULT 0
);

-- Runs of messages behind the cursor that are to be sent again.
CREATE TABLE ov_again (
    first    INTEGER PRIMARY KEY,
    last     INTEGER NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    due      INTEGER NOT NULL DEFAULT 0
);

-- Runs of messages that the bot's own model has learnt from in a server's place.
CREATE TABLE ov_own (
    first INTEGER PRIMARY KEY,
    last  INTEGER NOT NULL
);

-- The files that our batches have made on the server, below the agent's home there.
CREATE TABLE ov_files (
    account TEXT NOT NULL,
    agent   TEXT NOT NULL,
    path    TEXT NOT NULL,
    folder  TEXT NOT NULL,
    room    INTEGER NOT NULL,
    memory  INTEGER NOT NULL, -- what the server's copy says, or 0 for none of ours
    stamp   TEXT NOT NULL,    -- its size and time, when it was last read
    PRIMARY KEY (account, agent, path)
) WITHOUT ROWID;
CREATE INDEX ov_files_by_folder ON ov_files (account, agent, folder);
CREATE INDEX ov_files_by_room ON ov_files (room, folder);

-- Each memory that is a version of such a file, with the run that made it.
CREATE TABLE ov_versions (
    memory  INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    agent   TEXT NOT NULL,
    path    TEXT NOT NULL,
    lesson  BOOLEAN NOT NULL,
    first   INTEGER NOT NULL,
    last    INTEGER NOT NULL
);
CREATE INDEX ov_versions_by_path ON ov_versions (account, agent, path);
CREATE INDEX ov_versions_by_run ON ov_versions (first);

-- People who were erased, of whom a server may hold what the Python VikingBot left.
CREATE TABLE ov_erasures (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    peer    INTEGER NOT NULL
);
