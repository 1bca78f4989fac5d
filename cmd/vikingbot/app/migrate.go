package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"vikingbot/configs"
	"vikingbot/internal/database"
)

// CheckMoved refuses settings that pass over a data folder's SQLite file, which
// would look like the loss of everything.
func CheckMoved(config *configs.Config) error {
	path := filepath.Join(config.DataDir, database.FileName)
	if _, err := os.Stat(path); err == nil && config.DatabaseURL != "" {
		return fmt.Errorf("bot.database.url is set, but there is data in %s: run `vikingbot migrate` to move it, or remove that file to do without it", path)
	}
	return nil
}

// Migrate moves a data folder's SQLite database into the configured PostgreSQL,
// which must be empty. It returns what the old file has been renamed to.
func Migrate(ctx context.Context, config *configs.Config) (copied database.Copied, old string, err error) {
	path := filepath.Join(config.DataDir, database.FileName)
	if old = path + ".moved"; config.DatabaseURL == "" {
		return copied, "", errors.New("first set bot.database.url to the PostgreSQL database that is to take the data")
	} else if _, err := os.Stat(path); err != nil {
		return copied, "", fmt.Errorf("there is nothing to move: %w", err)
	} else if _, err := os.Lstat(old); err == nil {
		return copied, "", fmt.Errorf("%s is left from an earlier move: delete it, or put it elsewhere", old)
	}
	release, err := Claim(ctx, config.DataDir)
	if err != nil {
		return copied, "", err
	}
	defer release() //nolint:errcheck // the lock goes with the process
	from, err := database.Open(ctx, config.DataDir)
	if err != nil {
		return copied, "", err
	}
	defer from.Close()
	to, err := database.Connect(ctx, config.DatabaseURL)
	if err != nil {
		return copied, "", err
	}
	defer to.Close()
	if err = from.Check(ctx); err == nil {
		copied, err = database.Copy(ctx, from, to)
	}
	if err != nil {
		return copied, "", fmt.Errorf("nothing was moved: %w", err)
	}
	if err := errors.Join(from.Flush(), from.Close()); err != nil {
		return copied, "", fmt.Errorf("the data was moved, but %s is still in use; remove it by hand: %w", path, err)
	}
	return copied, old, os.Rename(path, old)
}
