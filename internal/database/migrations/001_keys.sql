-- API keys. A revoked key's row is deleted.
CREATE TABLE api_keys (
    id      TEXT PRIMARY KEY, -- the start of the key, which is no secret
    hash    TEXT NOT NULL,    -- SHA-256 of the whole key, in hexadecimal
    account TEXT NOT NULL,
    agent   TEXT NOT NULL,    -- empty for any
    peer    TEXT NOT NULL,
    role    INTEGER NOT NULL,
    created INTEGER NOT NULL
);
CREATE INDEX api_keys_by_peer ON api_keys (account, peer);
