package backup

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"vikingbot/internal/database"
)

// maxLinkBytes is above what any system allows a link to hold.
const maxLinkBytes = 32 << 10

var errNoBackup = errors.New("it is not a whole backup as `vikingbot backup` writes it")

// entries lists a backup's contents, or refuses it for any that is out of place.
func entries(file *os.File) ([]*zip.File, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil || archive.Comment != mark || !slices.ContainsFunc(archive.File, isDatabase) {
		return nil, errNoBackup
	}
	for _, f := range archive.File {
		name := strings.TrimSuffix(f.Name, "/")
		inner, inWorkspace := strings.CutPrefix(name, workspace+"/")
		inWorkspace = inWorkspace && filepath.IsLocal(inner) && path.Clean(name) == name
		if !inWorkspace && !isDatabase(f) && f.Name != workspace+"/" {
			return nil, fmt.Errorf("it holds %q, which has no place in a backup", f.Name)
		}
	}
	return archive.File, nil
}

func isDatabase(f *zip.File) bool {
	return f.Name == database.FileName && f.Mode().IsRegular() && f.UncompressedSize64 > 0
}

// read passes an entry to w, and fails unless its checksum holds.
func read(ctx context.Context, f *zip.File, w io.Writer) error {
	content, err := f.Open()
	if err == nil {
		defer content.Close()
		_, err = io.Copy(w, interruptible{ctx, content})
	}
	if _, ours := errors.AsType[*fs.PathError](err); err != nil && !ours && ctx.Err() == nil {
		return fmt.Errorf("it is damaged at %q: %w", f.Name, err)
	}
	return err
}

func verify(ctx context.Context, file *os.File) error {
	all, err := entries(file)
	for i := 0; i < len(all) && err == nil; i++ {
		err = read(ctx, all[i], io.Discard)
	}
	return err
}

// unpack fills an empty folder from a backup. Links come last, and all stays under the folder.
func unpack(ctx context.Context, file *os.File, folder string) (report Report, err error) {
	all, err := entries(file)
	if err != nil {
		return report, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return report, err
	}
	defer root.Close()
	var links []*zip.File
	for _, f := range all {
		if err := root.MkdirAll(path.Dir(f.Name), 0o700); err != nil {
			return report, err
		}
		switch f.Mode().Type() {
		case fs.ModeDir:
		case fs.ModeSymlink:
			links = append(links, f)
		default:
			if err := unpackFile(ctx, f, root); err != nil {
				return report, err
			}
			report.Files, report.Bytes = report.Files+1, report.Bytes+int64(f.UncompressedSize64)
		}
	}
	for _, f := range links {
		var target strings.Builder
		if f.UncompressedSize64 > maxLinkBytes {
			return report, fmt.Errorf("the link %q is too long", f.Name)
		} else if err := read(ctx, f, &target); err != nil {
			return report, err
		} else if err := root.Symlink(target.String(), f.Name); err != nil {
			return report, err
		}
	}
	report.Files, report.Links = report.Files-1, len(links)
	return report, root.MkdirAll(workspace, 0o700)
}

func unpackFile(ctx context.Context, f *zip.File, root *os.Root) error {
	file, err := root.OpenFile(f.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, private(f.Mode()))
	if err != nil {
		return err
	}
	if err := errors.Join(read(ctx, f, file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return root.Chtimes(f.Name, f.Modified, f.Modified)
}
