-- Distilled memories, and resources. Room 0 holds the shared resources.
CREATE TABLE memories (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    account       TEXT NOT NULL,
    agent         TEXT NOT NULL,
    room          INTEGER NOT NULL,
    team          TEXT NOT NULL,
    public        BOOLEAN NOT NULL,
    peer          INTEGER NOT NULL,
    type          TEXT NOT NULL,
    name          TEXT NOT NULL,
    successes     INTEGER NOT NULL,
    failures      INTEGER NOT NULL,
    time          INTEGER NOT NULL,
    superseded_by INTEGER NOT NULL DEFAULT 0,
    -- The room's head when it was last written: it may draw on any message up to there.
    basis         INTEGER NOT NULL,
    cites         BLOB,
    sources       TEXT NOT NULL, -- JSON
    abstract      TEXT NOT NULL,
    text          TEXT NOT NULL
);
CREATE INDEX memories_by_room ON memories (room, account);
CREATE INDEX memories_by_name ON memories (room, account, name);
CREATE INDEX memories_by_peer ON memories (peer) WHERE peer > 0;
CREATE INDEX memories_by_successor ON memories (superseded_by) WHERE superseded_by > 0;
-- The folders of the memory tree.
CREATE INDEX memories_by_folder ON memories (account, agent, peer, type, id) WHERE superseded_by = 0;

CREATE TABLE citations (
    message INTEGER NOT NULL,
    memory  INTEGER NOT NULL,
    PRIMARY KEY (message, memory)
) WITHOUT ROWID;
CREATE INDEX citations_by_memory ON citations (memory);

-- When each room's memories last changed, on one counter, for caches.
CREATE TABLE shelves (
    room     INTEGER PRIMARY KEY,
    revision INTEGER NOT NULL
);
CREATE INDEX shelves_by_revision ON shelves (revision);

CREATE TABLE styles (
    peer    INTEGER NOT NULL,
    facet   TEXT NOT NULL,
    value   TEXT NOT NULL,
    message INTEGER NOT NULL, -- in which they asked for it
    PRIMARY KEY (peer, facet)
) WITHOUT ROWID;
CREATE INDEX styles_by_message ON styles (message);

-- How far each room has been distilled.
CREATE TABLE distilled (
    room      INTEGER NOT NULL,
    agent     TEXT NOT NULL,
    cursor    INTEGER NOT NULL DEFAULT 0,
    requested INTEGER NOT NULL DEFAULT 0, -- the place up to which someone has asked for it
    claimed   INTEGER NOT NULL DEFAULT 0, -- until when a process is at work on it
    PRIMARY KEY (room, agent)
) WITHOUT ROWID;

-- Messages behind the cursor that are to be distilled again.
CREATE TABLE reconsidered (message INTEGER PRIMARY KEY);

-- Runs of old messages that the cursor has passed over, for when there are tokens to spare.
CREATE TABLE deferred (
    first INTEGER PRIMARY KEY,
    last  INTEGER NOT NULL
);

-- Messages whose memory someone had forgotten. They are never distilled again.
CREATE TABLE forgotten (message INTEGER PRIMARY KEY);

-- Runs of messages that the model could not distil.
CREATE TABLE set_aside (
    first INTEGER PRIMARY KEY,
    last  INTEGER NOT NULL,
    time  INTEGER NOT NULL,
    cause TEXT NOT NULL
);

-- The runs of messages that the model was shown when it wrote a memory, cited or not.
CREATE TABLE shown (
    last   INTEGER NOT NULL,
    first  INTEGER NOT NULL,
    memory INTEGER NOT NULL,
    PRIMARY KEY (last, first, memory)
) WITHOUT ROWID;
CREATE INDEX shown_by_memory ON shown (memory);
