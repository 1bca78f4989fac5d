package database_test

import (
	"slices"
	"testing"

	"vikingbot/internal/database"
	"vikingbot/internal/standin/databasetest"
)

func TestAnUpgradeIsAllOrNothing(t *testing.T) {
	for name, address := range map[string]func(*testing.T) string{
		"sqlite":   func(*testing.T) string { return "" },
		"postgres": func(t *testing.T) string { return databasetest.PostgresURL(t, t.TempDir()) },
	} {
		t.Run(name, func(t *testing.T) {
			dir, url := t.TempDir(), address(t)
			open := func(t *testing.T) *database.DB {
				db, err := database.OpenAt(t.Context(), dir, url)
				must(t, err)
				t.Cleanup(func() { must(t, db.Close()) })
				return db
			}
			do(t, open(t), "INSERT INTO reasons VALUES (1, 'kept')")
			const step = "ALTER TABLE reasons ADD COLUMN more TEXT NOT NULL DEFAULT ' too';"
			t.Run("failing", func(t *testing.T) {
				database.BeNewer(t, step+"UPDATE nowhere SET nothing = 1;")
				if _, err := database.OpenAt(t.Context(), dir, url); err == nil {
					t.Error("it opened")
				}
			})
			database.BeNewer(t, step)
			for range 2 {
				if got := column[string](t, open(t), "SELECT reason || more FROM reasons"); !slices.Equal(got, []string{"kept too"}) {
					t.Errorf("got %q", got)
				}
			}
		})
	}
}
