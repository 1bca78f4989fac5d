package sandbox

import (
	"errors"
	"io/fs"
	"os"
)

// maxDepth is how deep folders may nest.
const maxDepth = 64

// usage is what a workspace takes of the disk. Folders count as files.
type usage struct {
	bytes int64
	files int
}

func (u usage) exceeds(limit usage) bool { return u.bytes > limit.bytes || u.files > limit.files }

// measure adds up what is under dir.
func measure(dir string) (used usage, err error) {
	err = walk(dir, func(e entry) {
		used.bytes, used.files = used.bytes+stampOf(e).size, used.files+1
	})
	return used, err
}

// An entry is a file or folder that walk has come to.
type entry struct {
	fs.FileInfo
	parent *os.Root
	// folder leads to it from where the walk began, and is empty or ends in a slash.
	folder string
}

func (e entry) path() string { return e.folder + e.Name() }

// walk visits all that is under dir, each folder after its contents. It follows
// no link, and unlocks any folder that would hide its contents.
func walk(dir string, visit func(entry)) error {
	root, err := os.OpenRoot(dir)
	if err == nil {
		defer root.Close()
		err = descend(root, "", maxDepth, visit)
	}
	return ignoreMissing(err)
}

func descend(root *os.Root, folder string, depth int, visit func(entry)) error {
	if depth == 0 {
		return ErrFull
	}
	infos, err := list(root, ".")
	for _, info := range infos {
		if info.IsDir() {
			if info.Mode().Perm()&0o700 != 0o700 {
				_ = root.Chmod(info.Name(), info.Mode().Perm()|0o700)
			}
			inner, err := enter(root, info.Name())
			if err == nil {
				err = errors.Join(descend(inner, folder+info.Name()+"/", depth-1, visit), inner.Close())
			}
			if ignoreMissing(err) != nil {
				return err
			}
		}
		visit(entry{info, root, folder})
	}
	return err
}

// enter opens a folder. The dot makes it fail, and not wait, if a FIFO has taken its place.
func enter(root *os.Root, name string) (*os.Root, error) { return root.OpenRoot(name + "/.") }

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
