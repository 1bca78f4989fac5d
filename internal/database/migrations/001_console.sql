-- Who is signed in to the console, and the links that sign someone in once.
CREATE TABLE passes (
    hash    TEXT PRIMARY KEY, -- SHA-256 of the secret, in hexadecimal
    link    BOOLEAN NOT NULL,
    account TEXT NOT NULL,
    agent   TEXT NOT NULL,    -- the one that is shown first
    api_key TEXT NOT NULL,    -- empty for the operator
    expires INTEGER NOT NULL
);

-- What admins have done in the console. It holds nobody's words or name.
CREATE TABLE acts (
    id      INTEGER PRIMARY KEY,
    account TEXT NOT NULL,
    agent   TEXT NOT NULL,
    time    INTEGER NOT NULL,
    pass    TEXT NOT NULL,
    actor   TEXT NOT NULL,
    deed    TEXT NOT NULL,
    room    INTEGER NOT NULL,
    peer    INTEGER NOT NULL,
    memory  INTEGER NOT NULL,
    until   INTEGER NOT NULL -- the room is revealed to the pass until then
);
CREATE INDEX acts_by_agent ON acts (account, agent, id);
CREATE INDEX acts_by_pass ON acts (pass, until) WHERE until > 0;
CREATE INDEX acts_by_memory ON acts (memory) WHERE memory > 0;

-- Texts from the console that take the place of a persona's files.
CREATE TABLE personas (
    account TEXT NOT NULL,
    agent   TEXT NOT NULL,
    file    TEXT NOT NULL,
    text    TEXT NOT NULL,
    PRIMARY KEY (account, agent, file)
);

-- How many messages an agent held when they were last counted on each day.
CREATE TABLE traffic (
    account  TEXT NOT NULL,
    agent    TEXT NOT NULL,
    day      TEXT NOT NULL,
    messages INTEGER NOT NULL,
    PRIMARY KEY (account, agent, day)
) WITHOUT ROWID;
