package resource

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"strings"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/internal/web"
)

// The limits of one archive.
const (
	MaxUploadEntries = 50_000
	// MaxUploadText counts the documents' text, in bytes.
	MaxUploadText = 32 << 20
	// maxUnpacked counts the files that they are read from.
	maxUnpacked = 512 << 20
)

// ErrUploadSize means that an archive is past those limits.
var ErrUploadSize = fmt.Errorf("it holds more than %d files or %d MB of text; add it in parts", MaxUploadEntries, MaxUploadText>>20)

// An Upload is a file, a folder or a page that has been read for a caller.
type Upload struct {
	// Name is its own, as people wrote it.
	Name string
	// Documents have their paths inside a folder as their sources, and otherwise none.
	Documents []Document
	// Skipped gives each path that was left out, with the reason.
	Skipped []string
}

// Unpack reads a file that was sent. A zip is read as the folder that it holds.
// Its errors are fit to show the sender.
func Unpack(ctx context.Context, name string, file io.ReaderAt, size int64) (Upload, error) {
	u := Upload{Name: name}
	if !strings.EqualFold(path.Ext(name), ".zip") {
		d, err := readFrom(ctx, name, io.NewSectionReader(file, 0, size), size)
		d.Source = ""
		u.Documents = []Document{d}
		return u, err
	}
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // as a file system, it keeps paths inside
		return u, errors.New("it is not a whole zip file")
	} else if len(archive.File) > MaxUploadEntries {
		return u, ErrUploadSize
	}
	for _, f := range archive.File {
		f.Name = strings.ToValidUTF8(strings.ReplaceAll(f.Name, `\`, "/"), "_") // as Windows may write it
	}
	var unpacked, text int64
	err = fs.WalkDir(archive, ".", func(name string, entry fs.DirEntry, skipped error) error {
		if skipped == nil && name != "." {
			skipped = unwanted(entry)
		}
		if skipped == nil && !entry.IsDir() {
			var d Document
			if d, size, skipped = readEntry(ctx, archive, name); skipped == nil {
				u.Documents = append(u.Documents, d)
			}
			if unpacked, text = unpacked+size, text+int64(len(d.Text)); unpacked > maxUnpacked || text > MaxUploadText {
				return ErrUploadSize
			}
		}
		if skipped != nil {
			if u.Skipped = append(u.Skipped, name+": "+skipped.Error()); entry != nil && entry.IsDir() {
				return fs.SkipDir
			}
		}
		return ctx.Err()
	})
	return u, err
}

// readEntry also returns how many bytes it may have read.
func readEntry(ctx context.Context, archive fs.FS, name string) (Document, int64, error) {
	file, err := archive.Open(name)
	if err != nil {
		return Document{}, 0, errDamaged
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Document{}, 0, errDamaged
	}
	d, err := readFrom(ctx, name, file, info.Size())
	return d, min(max(info.Size(), 0), web.MaxBytes), err
}

var errDamaged = errors.New("it is damaged")

func readFrom(ctx context.Context, name string, file io.Reader, size int64) (Document, error) {
	if size > web.MaxBytes || size < 0 {
		return Document{}, fmt.Errorf("it is larger than %d MB", web.MaxBytes>>20)
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return Document{}, errDamaged
	}
	return Read(ctx, name, "", data)
}

// A Refusal is why an upload was not taken. It is fit to show the sender.
type Refusal struct{ error }

// Receive keeps an upload under the name to, in the folder to if that ends in a
// slash, or else under its own. An admin's is shared in the account, and a
// member's stays in the turn's room. It is safe to repeat.
func (k *Keeper) Receive(ctx context.Context, turn identity.Turn, u Upload, to string) (Report, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	a := &adding{Keeper: k, Order: Order{Sources: []string{u.Name}, To: to}, from: map[string]string{}}
	if turn.Role() < identity.Member {
		return Report{}, Refusal{errors.New("guests cannot add resources")}
	} else if turn.Role() == identity.Member {
		a.Room, a.by = turn.Room(), turn.Speaker()
	}
	var err error
	if a.held, err = readCatalogue(k.Journal, a.Room.ID); err != nil {
		return Report{}, err
	}
	name, err := a.name(u.Name)
	if err != nil {
		return Report{}, Refusal{err}
	}
	documents, after := make([]Document, len(u.Documents)), maps.Clone(a.held)
	for i, d := range u.Documents {
		// It may have been in the sender's hands since it was read.
		if documents[i], err = newDocument(path.Join(name, cleanSource(d.Source)), d.Text, utf8.RuneCountInString(d.Text) > maxChars+maxSourceBytes); err != nil {
			return Report{}, Refusal{err}
		}
		m, err := after.place(documents[i])
		if err != nil {
			return Report{}, Refusal{err}
		}
		after[m.Name] = m
	}
	if a.Room.ID != 0 && after.overfull() {
		return Report{}, Refusal{ErrRoomFull}
	}
	a.writes.SetLimit(writers)
	for i, d := range documents {
		if err := a.keep(ctx, u.Documents[i].Source+"/", d); err != nil {
			a.report.Skipped = append(a.report.Skipped, Skip{u.Documents[i].Source, err})
		}
	}
	a.noteOrphans(name)
	return a.report, a.writes.Wait()
}
