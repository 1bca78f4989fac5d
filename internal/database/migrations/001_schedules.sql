-- Errands that wait for a time, and the record of each room's HEARTBEAT.md.
CREATE TABLE schedules (
    id        INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused: people name it
    account   TEXT NOT NULL,
    room      INTEGER NOT NULL,
    owner     INTEGER NOT NULL,
    name      TEXT NOT NULL,
    errand    TEXT NOT NULL, -- JSON
    timing    TEXT NOT NULL, -- JSON
    checklist TEXT NOT NULL, -- a digest of HEARTBEAT.md; empty for any other schedule
    created   INTEGER NOT NULL,
    next      INTEGER NOT NULL,
    requested BOOLEAN NOT NULL,
    pause     TEXT NOT NULL,
    turn      INTEGER NOT NULL,
    last      INTEGER NOT NULL,
    failure   TEXT NOT NULL,
    failures  INTEGER NOT NULL,
    silences  INTEGER NOT NULL
);
CREATE INDEX schedules_by_room ON schedules (room);
CREATE INDEX schedules_by_owner ON schedules (owner);
CREATE INDEX schedules_due ON schedules (account, next) WHERE next > 0 AND pause = '';
CREATE INDEX schedules_running ON schedules (account) WHERE turn > 0 OR requested;
CREATE UNIQUE INDEX schedules_heartbeat ON schedules (room) WHERE checklist <> '';
