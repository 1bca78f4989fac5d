package main

import (
	"context"
	"fmt"

	"vikingbot/cmd/vikingbot/app"
)

type migrateCommand struct{}

func (migrateCommand) Run(ctx context.Context, g *globals) error {
	config, err := g.load()
	if err != nil {
		return err
	}
	copied, old, err := app.Migrate(ctx, config)
	if err == nil {
		fmt.Printf("Moved %d rows in %d tables to PostgreSQL, and read them back to compare.\n", copied.Rows, copied.Tables)
		fmt.Printf("The old database is now %s. Erasing no longer reaches it, so delete it once all is well.\n", old)
	}
	return err
}
