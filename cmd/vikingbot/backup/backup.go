// Package backup writes an installation to one file, and reads it back.
//
// A backup is a zip of a data folder: the database as a SQLite file, and the
// workspace folder with its personas and skills. The zip's comment marks it.
package backup

import (
	"archive/zip"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"vikingbot/configs"
	"vikingbot/internal/database"
	"vikingbot/internal/scratch"
)

const (
	mark      = "vikingbot backup"
	workspace = "workspace"
)

// A Report says what was written or restored.
type Report struct {
	// Files and Links count what is beside the database. A link's target is not followed.
	Files, Links int
	// Bytes is the size of the database and the files.
	Bytes int64
	// Unreadable lists the files and folders that a backup lacks.
	Unreadable []string
	// Replaced is the folder to which a restore has moved what was there.
	Replaced string
}

// Save writes a backup to path, which only its owner can read, and reads it back.
// Nothing is at path until it is whole, and what is there stays unless replace is set.
func Save(ctx context.Context, config *configs.Config, path string, replace bool) (Report, error) {
	switch info, err := os.Lstat(path); {
	case err != nil:
	case !info.Mode().IsRegular():
		return Report{}, fmt.Errorf("%s is not a file: name a new one, such as vikingbot.zip", path)
	case !replace:
		return Report{}, fmt.Errorf("%s exists already; --force replaces it", path)
	}
	if within(config.DataDir, filepath.Dir(path)) {
		return Report{}, fmt.Errorf("%s is inside the data folder, and would be lost with it", path)
	}
	folder, remove, err := scratch.Make(filepath.Dir(path))
	if err != nil {
		return Report{}, fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	defer remove()
	file, err := os.OpenFile(filepath.Join(folder, "backup.zip"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return Report{}, err
	}
	report, err := write(ctx, config, file, folder)
	if err == nil {
		err = errors.Join(file.Sync(), verify(ctx, file))
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return report, err
	}
	return report, os.Rename(file.Name(), path)
}

// Stream writes a backup to w. It needs room for the database in the data folder meanwhile.
func Stream(ctx context.Context, config *configs.Config, w io.Writer) (Report, error) {
	if err := os.MkdirAll(config.DataDir, 0o700); err != nil {
		return Report{}, err
	}
	folder, remove, err := scratch.Make(config.DataDir)
	if err != nil {
		return Report{}, err
	}
	defer remove()
	return write(ctx, config, w, folder)
}

func within(folder, path string) bool {
	folder, _ = filepath.EvalSymlinks(folder)
	path, _ = filepath.Abs(path)
	path, _ = filepath.EvalSymlinks(path)
	relative, err := filepath.Rel(folder, path)
	return err == nil && folder != "" && filepath.IsLocal(relative)
}

type writer struct {
	ctx context.Context
	zip *zip.Writer
	Report
}

// write takes the files before the database. A workspace goes by its room's
// number, and one without its room would pass to the next room to be made.
func write(ctx context.Context, config *configs.Config, out io.Writer, working string) (Report, error) {
	if _, err := os.Stat(filepath.Join(config.DataDir, database.FileName)); config.DatabaseURL == "" && errors.Is(err, fs.ErrNotExist) {
		return Report{}, fmt.Errorf("there is nothing to back up: %s holds no database", config.DataDir)
	}
	w := &writer{ctx: ctx, zip: zip.NewWriter(out)}
	w.zip.RegisterCompressor(zip.Deflate, newCompressor())
	err := w.zip.SetComment(mark)
	if err == nil {
		root, failure := os.OpenRoot(filepath.Join(config.DataDir, workspace))
		err = w.folder(workspace, root, failure)
	}
	if err == nil {
		err = database.Snapshot(ctx, config.DataDir, config.DatabaseURL, working)
	}
	if err != nil {
		return w.Report, err
	}
	snapshot, err := os.Open(filepath.Join(working, database.FileName))
	if err == nil {
		err = w.file(database.FileName, snapshot)
	}
	if err != nil {
		return w.Report, err
	}
	w.Files--
	return w.Report, w.zip.Close()
}

// newCompressor favours speed, and reuses its buffers from file to file.
func newCompressor() zip.Compressor {
	deflater, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return func(w io.Writer) (io.WriteCloser, error) {
		deflater.Reset(w)
		return deflater, nil
	}
}

// folder adds all that is under root, unless opening it has failed. Each folder
// is a root of its own, so a link that a command swaps in leads nowhere else.
func (w *writer) folder(path string, root *os.Root, failure error) error {
	if failure != nil {
		return w.pass(path, failure)
	}
	defer root.Close()
	entries, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return w.pass(path, err)
	}
	if _, err := w.zip.Create(path + "/"); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := errors.Join(w.entry(path+"/"+entry.Name(), root, entry), w.ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// entry leaves out sockets and pipes, and opens nothing in a way that waits on one.
func (w *writer) entry(path string, root *os.Root, entry fs.DirEntry) error {
	switch entry.Type() {
	case fs.ModeDir:
		inner, err := root.OpenRoot(entry.Name() + "/.")
		return w.folder(path, inner, err)
	case fs.ModeSymlink:
		target, err := root.Readlink(entry.Name())
		if err != nil {
			return w.pass(path, err)
		}
		w.Links++
		header := &zip.FileHeader{Name: path}
		header.SetMode(fs.ModeSymlink | 0o777)
		_, err = w.add(header, strings.NewReader(target))
		return err
	case 0:
		file, err := root.OpenFile(entry.Name(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return w.pass(path, err)
		}
		return w.file(path, file)
	}
	return nil
}

// pass goes on past what has just been deleted, or may not be read.
func (w *writer) pass(path string, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		w.Unreadable = append(w.Unreadable, path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (w *writer) file(path string, file *os.File) error {
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	header := &zip.FileHeader{Name: path, Method: zip.Deflate, Modified: info.ModTime()}
	header.SetMode(private(info.Mode()))
	size, err := w.add(header, io.LimitReader(file, info.Size()))
	w.Files, w.Bytes = w.Files+1, w.Bytes+size
	return err
}

func (w *writer) add(header *zip.FileHeader, content io.Reader) (int64, error) {
	to, err := w.zip.CreateHeader(header)
	if err != nil {
		return 0, err
	}
	return io.Copy(to, interruptible{w.ctx, content})
}

// private keeps of a file's mode only whether it can be run.
func private(mode fs.FileMode) fs.FileMode { return 0o600 | mode&0o100 }

// An interruptible reader fails once its context has ended.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
