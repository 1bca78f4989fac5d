-- +goose Up

-- The runs of messages that the model was shown when it wrote a memory, cited or not.
CREATE TABLE shown (
    last   INTEGER NOT NULL,
    first  INTEGER NOT NULL,
    memory INTEGER NOT NULL,
    PRIMARY KEY (last, first, memory)
) WITHOUT ROWID;
CREATE INDEX shown_by_memory ON shown (memory);
