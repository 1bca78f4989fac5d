package history

import (
	"archive/zip"
	"bufio"
	"bytes"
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

	"vikingbot/channels"
	"vikingbot/channels/email"
	"vikingbot/channels/slack"
	"vikingbot/channels/telegram"
	"vikingbot/cmd/vikingbot/app"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/lazy"
)

// A Source is a history to import.
type Source struct {
	// Path is a file or a folder, or "-" for standard input.
	Path string
	// Channel is the ID of the channel that an export belongs to. It may be
	// empty if its platform has only one.
	Channel string
	// Progress, if not nil, follows the reading.
	Progress *Progress
}

// Import stores JSON Lines, a Slack or Telegram export or an mbox, as Store
// does. It tells them apart by name and shape.
func Import(ctx context.Context, a *app.App, source Source) (Tally, error) {
	if source.Progress == nil {
		source.Progress = new(Progress)
	}
	job := importing{newStoring(a), source}
	err := job.open(ctx, source.Path)
	return job.Tally, err
}

type importing struct {
	*storing
	Source
}

func (job importing) open(ctx context.Context, name string) (err error) {
	file := os.Stdin
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return errors.Unwrap(err) // The caller names the file.
		}
		defer file.Close()
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		if result := filepath.Join(name, "result.json"); holds(os.DirFS(name), "result.json") {
			return job.open(ctx, result)
		}
		return job.slack(ctx, os.DirFS(name))
	}
	job.Progress.total.Store(info.Size())
	stream := bufio.NewReaderSize(meteredFile{file, job.Progress}, 64<<10)
	head, _ := stream.Peek(4096) // An error shows again when reading.
	switch kind := kindOf(name, head); {
	case kind == jsonLines:
		return job.run(ctx, records(stream, job.app.Config.Location))
	case kind == telegramExport:
		return job.telegram(ctx, stream)
	case kind == webPage:
		return errors.New("this is a web page: export the chats as JSON, not HTML")
	case !info.Mode().IsRegular():
		return errors.New("a zip or an mbox cannot be read from a pipe: give its path")
	case kind == mbox:
		return job.mbox(ctx, file, info.Size())
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return fmt.Errorf("%w; it may not have been downloaded whole", err)
	}
	return job.slack(ctx, archive)
}

type kind int

const (
	jsonLines kind = iota
	telegramExport
	mbox
	zipped
	webPage
)

var telegramField = lazy.Regexp(`"(about|personal_information|chats|left_chats|messages)"\s*:`)

// kindOf goes by how a file starts and, where that does not tell, by its name.
func kindOf(name string, head []byte) kind {
	head = bytes.TrimLeft(bytes.ReplaceAll(head, []byte{0}, nil), "\uFEFF\uFFFD \t\r\n") // UTF-16 too
	starts := func(text string) bool { return bytes.HasPrefix(head, []byte(text)) }
	name = strings.ToLower(filepath.Base(name))
	switch {
	case starts("PK"), path.Ext(name) == ".zip":
		return zipped
	case starts("From "), path.Ext(name) == ".mbox":
		return mbox
	case starts("<"):
		return webPage
	case bytes.Contains(head, []byte(`"speaker_id"`)), path.Ext(name) == ".jsonl":
		return jsonLines
	case name == "result.json", starts("{") && telegramField().Match(head):
		return telegramExport
	}
	return jsonLines
}

func holds(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return err == nil
}

func (job importing) slack(ctx context.Context, files fs.FS) error {
	// Zipping an unpacked export again puts it in a folder.
	if inner, _ := fs.Glob(files, "*/channels.json"); !holds(files, "channels.json") {
		if len(inner) != 1 {
			return errors.New("not a Slack export, which has channels.json at its top; for mail or Telegram, unpack it and name the .mbox or result.json")
		}
		files, _ = fs.Sub(files, path.Dir(inner[0])) // The path is valid.
	}
	channel, err := choose[*slack.Channel](job, "slack")
	if err != nil {
		return err
	}
	return job.run(ctx, entries(channel.ReadExport(ctx, job.Progress.meter(files), job.leaveOut)))
}

func (job importing) mbox(ctx context.Context, file *os.File, size int64) error {
	channel, err := choose[*email.Channel](job, "email")
	if err != nil {
		return err
	}
	job.Progress.total.Store(2 * size)
	return job.run(ctx, entries(channel.ReadMbox(ctx, io.NewSectionReader(meteredAt{file, job.Progress}, 0, size), job.leaveOut)))
}

func (job importing) telegram(ctx context.Context, r io.Reader) error {
	channel, err := choose[*telegram.Channel](job, "telegram")
	if err != nil {
		return err
	}
	live, repeats := overlap{journal: job.app.Journal}, 0
	err = job.run(ctx, func(yield func(entry, error) bool) {
		for event, err := range channel.ReadExport(r, job.leaveOut) {
			heard := false
			if m, ok := event.(channels.Message); ok && telegram.Renumbered(m.Key) {
				heard, err = live.heard(m)
			}
			if heard {
				repeats++
			} else if !yield(entry{event: event}, err) {
				return
			}
		}
	})
	job.Repeats += repeats
	return err
}

// choose binds the import to the configured channel of a platform.
func choose[C channels.Channel](job importing, platform string) (channel C, err error) {
	logins := slices.DeleteFunc(slices.Clone(job.app.Logins), func(l gateway.Login) bool { return l.Settings.Type != platform })
	var ids []string
	for _, login := range logins {
		if login.Settings.ID == job.Channel || job.Channel == "" && len(logins) == 1 {
			job.channel = identity.ChannelID(login.Settings.ID)
			channel, _ = login.Channel.(C)
			return channel, login.Err
		}
		ids = append(ids, login.Settings.ID)
	}
	if len(ids) == 0 {
		return channel, fmt.Errorf("its rooms need a channel: first add an enabled one of type %q to bot.channels", platform)
	}
	return channel, fmt.Errorf("give --channel with the ID of the %s channel that it belongs to: %s", platform, strings.Join(ids, " or "))
}
