package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"vikingbot/identity"
)

// writtenName is a room's folder of receipts: for each turn, a list of the files
// that it wrote. It lies beside the workspaces, where no command reaches.
const writtenName = "written"

// receiptLine is a workspace, a path in it, and that file's stamp.
const receiptLine = "%q %q %d %d\n"

// A stamp tells that a file has changed, and finds it after a move. A folder's is zero.
type stamp struct{ size, modified int64 }

func stampOf(info fs.FileInfo) stamp {
	if info.IsDir() {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

// An inventory is some of a workspace's files and folders, by their paths from its base.
type inventory map[string]stamp

func (w Workspace) inventory() (inventory, error) {
	files := inventory{}
	return files, walk(w.base, func(e entry) { files[e.path()] = stampOf(e) })
}

func (files inventory) usage() usage {
	used := usage{files: len(files)}
	for _, s := range files {
		used.bytes += s.size
	}
	return used
}

// acknowledge adds to the turn's receipt those of files that are not as they were.
func (w Workspace) acknowledge(files, were inventory) error {
	base, _ := within(w.box.dataDir, w.base)
	var lines []byte
	for name, now := range files {
		if was, existed := were[name]; !existed || was != now {
			lines = fmt.Appendf(lines, receiptLine, filepath.ToSlash(base), name, now.size, now.modified)
		}
	}
	if lines == nil || w.receipt == "" {
		return nil
	} else if err := os.MkdirAll(filepath.Dir(w.receipt), 0o700); err != nil {
		return err
	}
	receipt, err := os.OpenFile(w.receipt, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = receipt.Write(lines)
	return errors.Join(err, receipt.Close())
}

// RemoveWritten removes, from all of an account's workspaces, each file that an
// erased turn wrote or changed, even if it has been changed or else moved since.
func (s *Sandbox) RemoveWritten(account identity.AccountID, erased func(identity.TurnID) (bool, error)) error {
	rooms := os.DirFS(s.roomsDir(account))
	all, err := fs.Glob(rooms, "*/"+writtenName+"/*")
	if err != nil {
		return err
	}
	var receipts []string
	doomed := map[string]selection{}
	for _, name := range all {
		turn, _ := strconv.ParseInt(path.Base(name), 10, 64)
		if ok, err := erased(identity.TurnID(turn)); err != nil {
			return err
		} else if !ok {
			continue
		}
		text, err := fs.ReadFile(rooms, name)
		if ignoreMissing(err) != nil {
			return err
		}
		receipts = append(receipts, name)
		selectFrom(string(text), doomed)
	}
	for base, files := range doomed {
		if err := files.remove(filepath.Join(s.dataDir, base)); err != nil {
			return err
		}
	}
	for _, name := range receipts {
		err = errors.Join(err, ignoreMissing(os.Remove(filepath.Join(s.roomsDir(account), name))))
	}
	return err
}

// A selection is the files of a workspace that have one of its paths or stamps.
type selection struct {
	paths  map[string]bool
	stamps map[stamp]bool
}

// selectFrom adds a receipt's files to the selections of their workspaces.
func selectFrom(receipt string, byWorkspace map[string]selection) {
	for line := range strings.Lines(receipt) {
		var base, name string
		var s stamp
		if _, err := fmt.Sscanf(line, receiptLine, &base, &name, &s.size, &s.modified); err != nil {
			continue // a crash has cut it short
		}
		if _, known := byWorkspace[base]; !known {
			byWorkspace[base] = selection{map[string]bool{}, map[stamp]bool{}}
		}
		byWorkspace[base].paths[name], byWorkspace[base].stamps[s] = true, s.size > 0
	}
}

// remove deletes the selected files, and the folders that this leaves empty.
func (s selection) remove(base string) (failures error) {
	err := walk(base, func(e entry) {
		if e.folder == "" || !s.paths[e.path()] && !s.stamps[stampOf(e)] {
			return
		}
		s.paths[strings.TrimSuffix(e.folder, "/")] = true
		if err := e.parent.Remove(e.Name()); !e.IsDir() && ignoreMissing(err) != nil {
			failures = about("a workspace file", err) // its name may be somebody's words
		}
	})
	if errors.Is(err, ErrFull) { // too deep to look through
		return os.RemoveAll(base)
	}
	return errors.Join(failures, about("a workspace", err))
}
