-- Times are Unix milliseconds. A row without an account column belongs to the
-- account of its room or peer.

CREATE TABLE format (version INTEGER NOT NULL);
INSERT INTO format VALUES (0);

-- Tells this database's entries in a shared cache from another's.
CREATE TABLE installation (id TEXT NOT NULL);
INSERT INTO installation VALUES (lower(hex(randomblob(8))));

CREATE TABLE peers (
    id       INTEGER PRIMARY KEY,
    account  TEXT NOT NULL,
    realm    TEXT NOT NULL,
    name     TEXT NOT NULL,
    folded   TEXT NOT NULL, -- the name without differences that a reader would miss
    namesake BOOLEAN NOT NULL,
    bot      BOOLEAN NOT NULL,
    admin    BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX peers_by_name ON peers (account, realm, folded);

CREATE TABLE peer_aliases (
    account TEXT NOT NULL,
    realm   TEXT NOT NULL,
    alias   TEXT NOT NULL,
    peer    INTEGER NOT NULL,
    PRIMARY KEY (account, realm, alias)
) WITHOUT ROWID;
CREATE INDEX peer_aliases_by_peer ON peer_aliases (peer);

CREATE TABLE rooms (
    id        INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused: caches are keyed by it
    account   TEXT NOT NULL,
    agent     TEXT NOT NULL, -- each keeps its own record of what it hears
    realm     TEXT NOT NULL,
    alias     TEXT NOT NULL,
    channel   TEXT NOT NULL,
    name      TEXT NOT NULL,
    with_peer INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    public    BOOLEAN NOT NULL,
    makeup    INTEGER NOT NULL,
    head      INTEGER NOT NULL DEFAULT 0,
    revision  INTEGER NOT NULL DEFAULT 0,
    created   INTEGER NOT NULL,
    active    INTEGER NOT NULL,
    engage    TEXT NOT NULL DEFAULT '' -- when the bot speaks, where an admin has chosen
);
CREATE INDEX rooms_by_reader ON rooms (with_peer, account, agent, channel);
-- With "= 0", SQLite would plan each query for someone's DMs afresh, to see whether this serves.
CREATE INDEX groups_by_activity ON rooms (account, agent, channel, active) WHERE with_peer < 1;
CREATE INDEX rooms_by_workspace ON rooms (account, workspace) WHERE public;

CREATE TABLE room_aliases (
    account TEXT NOT NULL,
    realm   TEXT NOT NULL,
    alias   TEXT NOT NULL,
    agent   TEXT NOT NULL,
    room    INTEGER NOT NULL,
    PRIMARY KEY (account, realm, alias, agent)
) WITHOUT ROWID;

-- Who has been seen where. This grants nothing: the platform is asked.
CREATE TABLE members (
    room    INTEGER NOT NULL,
    peer    INTEGER NOT NULL,
    present BOOLEAN NOT NULL,
    since   INTEGER NOT NULL,
    PRIMARY KEY (room, peer)
) WITHOUT ROWID;
CREATE INDEX members_by_peer ON members (peer);

CREATE TABLE messages (
    id       INTEGER PRIMARY KEY, -- room * 2^32 + its place in the room
    room     INTEGER NOT NULL,
    key      TEXT NOT NULL,
    thread   TEXT NOT NULL,
    speaker  INTEGER NOT NULL,
    time     INTEGER NOT NULL,
    received INTEGER NOT NULL,
    kind     INTEGER NOT NULL,
    reply_to TEXT NOT NULL,
    answers  INTEGER NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0, -- the room's, when this last changed
    edited   INTEGER NOT NULL DEFAULT 0,
    extra    TEXT NOT NULL,              -- quotes, files and sources, as JSON
    text     TEXT NOT NULL
);
CREATE UNIQUE INDEX messages_by_key ON messages (room, key);
-- Leaves out history that was a week old when it was stored.
CREATE INDEX messages_live ON messages (room, id) WHERE received - time < 604800000;
CREATE INDEX messages_by_thread ON messages (room, thread, id) WHERE thread <> '';
CREATE INDEX messages_by_revision ON messages (room, revision) WHERE revision > 0;

-- The keys of a split reply's later parts.
CREATE TABLE message_parts (
    room    INTEGER NOT NULL,
    key     TEXT NOT NULL,
    message INTEGER NOT NULL,
    PRIMARY KEY (room, key)
) WITHOUT ROWID;

-- Why a message was or was not answered, unless it was ordinary talk.
CREATE TABLE reasons (
    message INTEGER PRIMARY KEY,
    reason  TEXT NOT NULL
);

-- How the bot is to behave in a room, and what it has said there once.
CREATE TABLE manners (
    room  INTEGER NOT NULL,
    name  TEXT NOT NULL,
    until INTEGER NOT NULL,
    PRIMARY KEY (room, name)
) WITHOUT ROWID;

CREATE TABLE files (
    message  INTEGER NOT NULL,
    position INTEGER NOT NULL,
    data     BLOB NOT NULL,
    PRIMARY KEY (message, position)
);

-- The search index of one run of a room's messages. A cache.
CREATE TABLE segments (
    id   INTEGER PRIMARY KEY, -- of its first message
    last INTEGER NOT NULL,
    data BLOB NOT NULL
);

-- The work queue, the outbox and, afterwards, the record of each outcome.
CREATE TABLE turns (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    room     INTEGER NOT NULL,
    thread   TEXT NOT NULL,
    lane     TEXT NOT NULL,
    due      INTEGER NOT NULL, -- 0 for at once
    cue      INTEGER NOT NULL,
    asker    INTEGER NOT NULL,
    agent    TEXT NOT NULL,
    channel  TEXT NOT NULL,
    question INTEGER NOT NULL,
    created  INTEGER NOT NULL,
    state    INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    answer   INTEGER NOT NULL DEFAULT 0,
    tokens   INTEGER NOT NULL DEFAULT 0,
    ended    INTEGER NOT NULL DEFAULT 0,
    trace    TEXT NOT NULL DEFAULT '', -- JSON
    outlived BOOLEAN NOT NULL DEFAULT FALSE, -- an erasure, so its steps or reply may hold a copy
    failure  TEXT NOT NULL DEFAULT '',
    draft    TEXT NOT NULL DEFAULT '',
    sent     TEXT NOT NULL DEFAULT '', -- the keys of the parts sent so far, as JSON
    given    BLOB,                     -- the IDs of the messages that the model was shown
    drew     TEXT NOT NULL DEFAULT '', -- JSON: what had gone into its last tool call, however it ended
    request  TEXT NOT NULL,            -- JSON, until it ends
    reply    TEXT NOT NULL DEFAULT ''  -- JSON, until it is delivered
);
CREATE INDEX turns_open ON turns (room, lane, due, id) WHERE state < 2;
CREATE INDEX turns_volunteered ON turns (room, ended) WHERE cue IN (2, 3) AND (tokens > 0 OR state = 2);
CREATE UNIQUE INDEX turns_by_question ON turns (question, channel) WHERE question > 0;
CREATE INDEX turns_failed ON turns (id) WHERE failure <> '';

-- An unfinished turn's tool calls and results.
CREATE TABLE steps (
    turn     INTEGER NOT NULL,
    position INTEGER NOT NULL,
    step     TEXT NOT NULL,
    PRIMARY KEY (turn, position)
);

-- Everything that happens to a tool call, in order.
CREATE TABLE audit (
    id        INTEGER PRIMARY KEY,
    time      INTEGER NOT NULL,
    room      INTEGER NOT NULL,
    peer      INTEGER NOT NULL,
    turn      INTEGER NOT NULL,
    call      TEXT NOT NULL,
    tool      TEXT NOT NULL,
    event     TEXT NOT NULL,
    code      TEXT NOT NULL,
    arguments TEXT NOT NULL,
    sources   TEXT NOT NULL
);
CREATE INDEX audit_by_turn ON audit (turn);
CREATE INDEX audit_by_code ON audit (code) WHERE code <> '';

CREATE TABLE feedback (
    message INTEGER NOT NULL,
    giver   TEXT NOT NULL,
    kind    TEXT NOT NULL,
    score   DOUBLE PRECISION NOT NULL,
    comment TEXT NOT NULL,
    time    INTEGER NOT NULL,
    PRIMARY KEY (message, giver, kind)
);

CREATE TABLE usage (
    account TEXT NOT NULL,
    day     TEXT NOT NULL,
    kind    INTEGER NOT NULL, -- of purse
    id      INTEGER NOT NULL,
    tokens  INTEGER NOT NULL,
    PRIMARY KEY (account, day, kind, id)
) WITHOUT ROWID;

CREATE TABLE admitted_peers (
    peer    INTEGER NOT NULL,
    channel TEXT NOT NULL,
    PRIMARY KEY (peer, channel)
) WITHOUT ROWID;

CREATE TABLE admitted_rooms (
    room    INTEGER NOT NULL,
    channel TEXT NOT NULL,
    PRIMARY KEY (room, channel)
) WITHOUT ROWID;

-- The first holder of each user name in allow_from. Names can change hands.
CREATE TABLE handles (
    account TEXT NOT NULL,
    channel TEXT NOT NULL,
    handle  TEXT NOT NULL,
    alias   TEXT NOT NULL,
    PRIMARY KEY (account, channel, handle)
) WITHOUT ROWID;

CREATE TABLE pairings (
    account TEXT NOT NULL,
    code    TEXT NOT NULL,
    channel TEXT NOT NULL,
    peer    INTEGER NOT NULL,
    room    INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    PRIMARY KEY (account, code)
) WITHOUT ROWID;

CREATE TABLE cursors (
    account TEXT NOT NULL,
    channel TEXT NOT NULL,
    name    TEXT NOT NULL,
    value   TEXT NOT NULL,
    PRIMARY KEY (account, channel, name)
) WITHOUT ROWID;

-- Holds a row while deleted text may remain in the file's unused space.
CREATE TABLE erasures (
    id    INTEGER PRIMARY KEY CHECK (id = 1),
    count INTEGER NOT NULL,
    since INTEGER NOT NULL
);
