-- What a message means, to one embedding model. A cache.
CREATE TABLE vectors (
    message INTEGER PRIMARY KEY,
    model   TEXT NOT NULL,
    data    BLOB NOT NULL
);

-- A room's messages up to seq have their vectors, as of the room's revision.
CREATE TABLE vector_cursors (
    room     INTEGER PRIMARY KEY,
    model    TEXT NOT NULL,
    seq      INTEGER NOT NULL,
    revision INTEGER NOT NULL
);
