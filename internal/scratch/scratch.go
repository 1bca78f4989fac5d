// Package scratch makes working folders that do not outlast a killed process for
// long. They may hold a copy of the database, which erasing would not reach.
package scratch

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// A folder's maker holds the lock in it, from before it puts anything else there.
const prefix, lockName = ".vikingbot-scratch-", "lock"

// Make sweeps parent, and makes a folder there that only its owner can read.
// The folder lasts until remove, or the first Sweep after this process has ended.
func Make(parent string) (folder string, remove func(), err error) {
	Sweep(parent)
	if folder, err = os.MkdirTemp(parent, prefix); err != nil {
		return "", nil, err
	}
	lock := flock.New(filepath.Join(folder, lockName))
	remove = func() { _ = errors.Join(lock.Close(), os.RemoveAll(folder)) } // what stays is swept
	if err := lock.Lock(); err != nil {
		remove()
		return "", nil, err
	}
	return folder, remove, nil
}

// Sweep removes the folders in parent whose makers have ended. It passes over
// what this user may not remove.
func Sweep(parent string) {
	entries, _ := os.ReadDir(parent) // what cannot be listed cannot be swept
	for _, entry := range entries {
		if folder := filepath.Join(parent, entry.Name()); entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) && abandoned(folder) {
			_ = os.RemoveAll(folder)
		}
	}
}

// abandoned is false for a folder that holds nothing, which may be about to be locked.
func abandoned(folder string) bool {
	entries, _ := os.ReadDir(folder)
	if !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != lockName }) {
		return false
	}
	lock := flock.New(filepath.Join(folder, lockName))
	defer lock.Close()
	free, _ := lock.TryRLock() // in doubt, it is in use
	return free
}
