package database_test

import (
	"testing"

	"vikingbot/internal/database"
)

func TestWritesWaitForTheDiskAfterMigrating(t *testing.T) {
	const full = 2
	db, err := database.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var level int
	err = db.Write(t.Context(), func(tx database.Tx) (err error) {
		level, err = database.One(tx, database.Value[int], "PRAGMA synchronous")
		return err
	})
	if err != nil || level != full {
		t.Errorf("synchronous is %d, %v", level, err)
	}
}
