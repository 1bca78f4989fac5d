-- Whose messages are not stored: none while opted out, and none said before
-- until. Keyed by platform ID, so that it can be set for someone not yet seen.
CREATE TABLE wishes (
    account   TEXT NOT NULL,
    realm     TEXT NOT NULL,
    alias     TEXT NOT NULL,
    opted_out BOOLEAN NOT NULL,
    until     INTEGER NOT NULL,
    PRIMARY KEY (account, realm, alias)
) WITHOUT ROWID;

-- Peers with the same person are linked.
CREATE TABLE links (
    peer   INTEGER PRIMARY KEY,
    person INTEGER NOT NULL
);
CREATE INDEX links_by_person ON links (person);

-- Links that a peer has begun. second is zero until another has used the first code.
CREATE TABLE link_offers (
    peer    INTEGER PRIMARY KEY,
    second  INTEGER NOT NULL,
    code    TEXT NOT NULL,
    expires INTEGER NOT NULL
);

-- What people have asked for that takes long, until it is done.
CREATE TABLE petitions (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    account TEXT NOT NULL,
    agent   TEXT NOT NULL, -- who carries it out
    kind    TEXT NOT NULL,
    peers   TEXT NOT NULL, -- JSON
    turn    INTEGER NOT NULL,
    time    INTEGER NOT NULL
);

-- The messages that an unfinished erasure has emptied so far.
CREATE TABLE purged (
    petition INTEGER NOT NULL,
    message  INTEGER NOT NULL,
    PRIMARY KEY (petition, message)
) WITHOUT ROWID;
