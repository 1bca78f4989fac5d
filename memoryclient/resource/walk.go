package resource

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// kinds are the extensions that are taken from a folder. Code and settings are
// not, since any of those may hold a key.
var kinds = []string{"", ".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".org", ".html", ".htm", ".pdf", ".docx"}

// walk yields each document under root as if root were named source, or the
// reason why a path is left out. It stays out of the folder private.
func walk(ctx context.Context, root, source, private string, yield func(path string, d Document, skipped error)) error {
	target, err := filepath.EvalSymlinks(root)
	if err != nil {
		return err
	}
	avoid, _ := os.Stat(private) // one that is missing cannot be met
	return filepath.WalkDir(target, func(file string, entry fs.DirEntry, err error) error {
		relative, _ := filepath.Rel(target, file) // file is under target
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil && os.SameFile(info, avoid) {
			err = errors.New("it is the bot's own data")
		} else if err == nil && file != target {
			err = unwanted(entry)
		}
		var d Document
		if err == nil && !entry.IsDir() {
			d, err = readFile(ctx, file, info)
			d.Source = path.Join(source, filepath.ToSlash(relative))
		} else if err == nil {
			return ctx.Err()
		}
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if yield(filepath.Join(root, relative), d, err); entry != nil && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

// unwanted says why something that was only found in a folder is left out.
func unwanted(entry fs.DirEntry) error {
	switch name := entry.Name(); {
	case secretName().MatchString(name):
		return errSecret
	case strings.HasPrefix(name, "."), strings.HasPrefix(name, "~$"), name == "__MACOSX":
		return errors.New("it is hidden")
	case entry.Type()&fs.ModeSymlink != 0:
		return errors.New("it is a link, and links are not followed")
	case name == "node_modules":
		return errors.New("it holds installed packages")
	case !entry.IsDir() && !slices.Contains(kinds, strings.ToLower(filepath.Ext(name))):
		return errors.New("it is not Markdown, text, HTML, PDF or docx")
	}
	return nil
}

func readFile(ctx context.Context, file string, info fs.FileInfo) (Document, error) {
	if !info.Mode().IsRegular() {
		return Document{}, errors.New("it is not an ordinary file")
	}
	opened, err := os.Open(file)
	if err != nil {
		return Document{}, err
	}
	defer opened.Close()
	return readFrom(ctx, info.Name(), opened, info.Size())
}
