package sandbox

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// MaxFileBytes is the largest file that a Workspace reads or writes.
const MaxFileBytes = 20 << 20

// Why a workspace refuses. A missing file is fs.ErrNotExist.
var (
	ErrOutside  = errors.New("it is outside the workspace")
	ErrReadOnly = errors.New("skills and persona files are read-only")
	ErrFull     = errors.New("the workspace is full; delete some files, those in $TMPDIR too")
	ErrTooLarge = fmt.Errorf("it is larger than %d MB", MaxFileBytes>>20)

	errNotFile = errors.New("it is not an ordinary file")
	errNoRoom  = errors.New("there is no workspace outside a conversation")
)

const filesName, skillsName = "files", "skills"

// common are the names that every workspace takes from the persona folder.
var common = []string{"AGENTS.md", "IDENTITY.md", "SOUL.md", "TOOLS.md", skillsName}

// A Workspace is the files that a turn may use. Names are relative to it, or
// absolute as a command sees them. Errors are fit to show a model.
type Workspace struct {
	box *Sandbox
	// base holds the folders "files" and "tmp". It is empty outside any room.
	base string
	// inherits shows the rest of the persona folder beneath the workspace's own files.
	inherits bool
	// receipt is the path of the list of what the turn writes, if it is a stored one.
	receipt string
}

func (w Workspace) lock() (unlock func()) {
	mu := &w.box.writing[crc32.ChecksumIEEE([]byte(w.base))%uint32(len(w.box.writing))]
	mu.Lock()
	return mu.Unlock
}

func (w Workspace) dir() string { return filepath.Join(w.base, filesName) }
func (w Workspace) tmp() string { return filepath.Join(w.base, "tmp") }

// create makes the workspace, and returns its files.
func (w Workspace) create() (*os.Root, error) {
	if err := errors.Join(os.MkdirAll(w.dir(), 0o700), os.MkdirAll(w.tmp(), 0o700)); err != nil {
		return nil, err
	}
	return os.OpenRoot(w.dir())
}

// Clean returns the shortest relative name for name, with forward slashes.
func (w Workspace) Clean(name string) (string, error) {
	if w.base == "" {
		return "", errNoRoom
	}
	name = filepath.Clean(strings.TrimPrefix(name, "~/"))
	for _, dir := range []string{w.dir(), w.box.personaDir()} {
		if inner, ok := within(dir, name); ok {
			name = inner
		}
	}
	if !filepath.IsLocal(name) {
		return "", ErrOutside
	}
	return filepath.ToSlash(name), nil
}

// within returns name relative to dir, if it is dir or lies under it.
func within(dir, name string) (string, bool) {
	inner, err := filepath.Rel(dir, name)
	return inner, err == nil && filepath.IsLocal(inner)
}

func isCommon(clean string) bool {
	first, _, _ := strings.Cut(clean, "/")
	return slices.Contains(common, first)
}

// A place is a name under a folder that it cannot leave.
type place struct{ root, name string }

// places lists where a clean name may be. The first that has it wins.
func (w Workspace) places(clean string) []place {
	own, persona := place{w.dir(), clean}, place{w.box.personaDir(), clean}
	switch first, rest, _ := strings.Cut(clean, "/"); {
	case first == skillsName:
		return []place{{w.box.SkillsDir(), path.Clean(rest)}}
	case isCommon(clean):
		return []place{persona}
	case w.inherits:
		return []place{own, persona}
	}
	return []place{own}
}

func visit[T any](at place, use func(*os.Root, string) (T, error)) (none T, err error) {
	root, err := os.OpenRoot(at.root)
	if err != nil {
		return none, err
	}
	defer root.Close()
	return use(root, at.name)
}

// ReadFile returns the contents of an ordinary file.
func (w Workspace) ReadFile(name string) (data []byte, err error) {
	clean, err := w.Clean(name)
	if err != nil {
		return nil, about(name, err)
	}
	for _, at := range w.places(clean) {
		if data, err = visit(at, read); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return data, about(name, err)
}

// ReadSkill returns a file under SkillsDir, as any workspace would.
func (s *Sandbox) ReadSkill(name string) ([]byte, error) {
	data, err := visit(place{s.SkillsDir(), name}, read)
	return data, about(name, err)
}

// open does not wait for the other end of a FIFO.
func open(root *os.Root, name string) (*os.File, error) {
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func read(root *os.Root, name string) ([]byte, error) {
	file, err := open(root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errNotFile
	case info.Size() > MaxFileBytes:
		return nil, ErrTooLarge
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, info.Size()))
	return data.Bytes(), err
}

func list(root *os.Root, name string) ([]fs.FileInfo, error) {
	dir, err := open(root, name)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdir(0)
}

// ReadDir lists a folder by name, without following links.
func (w Workspace) ReadDir(name string) ([]fs.FileInfo, error) {
	clean, err := w.Clean(name)
	if err != nil {
		return nil, about(name, err)
	}
	var entries []fs.FileInfo
	exists := clean == "."
	if exists {
		for _, name := range common {
			if info, err := os.Stat(filepath.Join(w.box.personaDir(), name)); err == nil {
				entries = append(entries, info)
			}
		}
	}
	for _, at := range w.places(clean) {
		found, err := visit(at, list)
		if ignoreMissing(err) != nil {
			return nil, about(name, err)
		}
		exists = exists || err == nil
		entries = append(entries, slices.DeleteFunc(found, func(e fs.FileInfo) bool { return clean == "." && isCommon(e.Name()) })...)
	}
	if !exists {
		return nil, about(name, fs.ErrNotExist)
	}
	slices.SortStableFunc(entries, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.FileInfo) bool { return a.Name() == b.Name() }), nil
}

// WriteFile replaces a file whole or not at all, and makes the folders above it.
func (w Workspace) WriteFile(name string, data []byte) error {
	defer w.lock()()
	return about(name, w.write(name, data))
}

// EditFile replaces a file with what change makes of it. No other WriteFile
// or EditFile comes between.
func (w Workspace) EditFile(name string, change func([]byte) ([]byte, error)) error {
	defer w.lock()()
	data, err := w.ReadFile(name)
	if err != nil {
		return err
	}
	if data, err = change(data); err == nil {
		err = w.write(name, data)
	}
	return about(name, err)
}

func (w Workspace) write(name string, data []byte) error {
	name, err := w.Clean(name)
	switch {
	case err != nil:
		return err
	case isCommon(name):
		return ErrReadOnly
	case len(data) > MaxFileBytes:
		return ErrTooLarge
	case strings.Count(name, "/") > maxDepth/2:
		return errors.New("it is too many folders deep")
	}
	root, err := w.create()
	if err != nil {
		return err
	}
	defer root.Close()
	used, err := measure(w.base)
	if err != nil {
		return err
	}
	after, mode := usage{used.bytes + int64(len(data)), used.files + 1}, fs.FileMode(0o600)
	if old, err := root.Lstat(name); err == nil {
		if !old.Mode().IsRegular() {
			return errNotFile
		}
		after, mode = usage{after.bytes - old.Size(), used.files}, old.Mode().Perm()
	}
	if after.exceeds(w.box.limits.disk) && after.exceeds(used) {
		return ErrFull
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	draft := ".draft-" + rand.Text()
	defer root.Remove(draft) //nolint:errcheck // it is there only after a failure
	if err := root.WriteFile(draft, data, mode); err != nil {
		return err
	}
	info, err := root.Lstat(draft)
	if err != nil {
		return err
	}
	if err := w.acknowledge(inventory{path.Join(filesName, name): stampOf(info)}, nil); err != nil {
		return err
	}
	return root.Rename(draft, name)
}

// about words err with the name that the caller gave, and no path of ours.
func about(name string, err error) error {
	if err == nil {
		return nil
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Errorf("%q: %w", name, err)
}
