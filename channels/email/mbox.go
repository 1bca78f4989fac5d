package email

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	netmail "net/mail"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-message/mail"

	"vikingbot/channels"
	"vikingbot/internal/lazy"
)

// A filed is where one mail of an mbox lies, and when it arrived.
type filed struct {
	start, end int64
	// arrived is in Unix seconds, and zero if unknown.
	arrived int64
}

// ReadMbox yields the mails of an mbox that Run would have passed on, oldest
// first, with attachments only named. It tells leaveOut of each other mail,
// ends at the first error, and uses no network. It reads the file twice.
func (c *Channel) ReadMbox(ctx context.Context, mbox *io.SectionReader, leaveOut func(reason string)) iter.Seq2[channels.Event, error] {
	return func(yield func(channels.Event, error) bool) {
		if problems := c.unready(); len(problems) > 0 {
			yield(nil, problems[0])
			return
		}
		mails, err := listMbox(ctx, mbox)
		if err != nil {
			yield(nil, err)
			return
		}
		// Old mail must not count against anyone's replies.
		quiet := &Channel{settings: c.settings, log: c.log, self: c.self, receiver: c.receiver}
		quiet.settings.AutoReplyEnabled = false
		reader := mailReader{mbox: mbox}
		for _, f := range mails {
			raw, err := reader.read(f)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				yield(nil, fmt.Errorf("the mail at byte %d: %w", f.start, err))
				return
			}
			if m, err := quiet.unfile(raw, f.arrived); err != nil {
				leaveOut(aboutSender().ReplaceAllString(err.Error(), ""))
			} else if !yield(m, nil) {
				return
			}
		}
	}
}

var (
	// aboutSender is the part of a rejection that differs from mail to mail.
	aboutSender = lazy.Regexp(`^from \S+: `)
	// separator starts each mail. Thunderbird may leave out sender and date.
	separator = lazy.Regexp(`^From (\S* +[A-Z][a-z]{2},? .*\d:\d\d.*|-? *)\r?\n$`)
)

// listMbox finds every mail, oldest first, since Gmail files them in no order.
func listMbox(ctx context.Context, mbox io.Reader) (mails []filed, err error) {
	lines := bufio.NewReaderSize(mbox, 64<<10)
	var header []byte
	var offset int64
	for whole, inHeader := true, false; ; {
		line, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if offset += int64(len(line)); len(mails) == 0 {
			line = bytes.TrimPrefix(line, []byte("\uFEFF"))
		}
		blank := whole && len(bytes.TrimRight(line, "\r\n")) == 0
		switch {
		case whole && bytes.HasPrefix(line, []byte("From ")) && separator().Match(line):
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			mails, header, inHeader = append(mails, filed{start: offset, end: offset}), header[:0], true
		case len(mails) > 0:
			last := &mails[len(mails)-1]
			if last.end = offset; inHeader {
				if header = append(header, line...); blank || len(header) > maxHeader {
					last.arrived, inHeader = arrival(header), false
				}
			}
		case !blank:
			return nil, errors.New(`not an mbox: it must start with a line such as "From - Mon Jan  4 09:00:00 2027"`)
		}
		if whole = err == nil; errors.Is(err, io.EOF) {
			slices.SortStableFunc(mails, func(a, b filed) int { return cmp.Compare(a.arrived, b.arrived) })
			return mails, nil
		}
	}
}

// arrival is the last server's stamp, or failing that the sender's date. A
// separator's date may be only when a mail program fetched the mail.
func arrival(header []byte) int64 {
	received := firstField(header, "Received:")
	for _, date := range []string{received[strings.LastIndexByte(received, ';')+1:], firstField(header, "Date:")} {
		if at, err := netmail.ParseDate(strings.TrimSpace(date)); err == nil {
			return at.Unix()
		}
	}
	return 0
}

// firstField finds one field's value, at a tenth of the cost of parsing the header.
func firstField(header []byte, label string) string {
	var value []byte
	for line := range bytes.Lines(header) {
		switch {
		case value == nil && len(line) >= len(label) && bytes.EqualFold(line[:len(label)], []byte(label)):
			value = append([]byte{' '}, bytes.TrimSpace(line[len(label):])...)
		case value != nil && (line[0] == ' ' || line[0] == '\t'):
			value = append(append(value, ' '), bytes.TrimSpace(line)...)
		case value != nil:
			return string(value)
		}
	}
	return string(value)
}

// A mailReader reads the mails of an mbox, each into the space of the last.
type mailReader struct {
	mbox      io.ReaderAt
	text, raw []byte
}

// read returns a mail as IMAP would hand it over, on which its key depends.
func (r *mailReader) read(f filed) ([]byte, error) {
	size := int(f.end - f.start)
	if size > maxMail {
		size = 2 * maxText
	}
	r.text, r.raw = slices.Grow(r.text[:0], size), slices.Grow(r.raw[:0], size+size/16)
	text, raw := r.text[:size], r.raw
	if n, err := r.mbox.ReadAt(text, f.start); n < len(text) {
		return nil, err
	}
	for line := range bytes.Lines(text) {
		if line[0] == '>' && bytes.HasPrefix(bytes.TrimLeft(line, ">"), []byte("From ")) {
			line = line[1:]
		}
		raw = append(append(raw, bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))...), "\r\n"...)
	}
	if f.end-f.start > maxMail {
		return raw[:maxText], nil
	} else if bytes.HasSuffix(raw, []byte("\r\n\r\n")) { // the empty line before a separator
		raw = raw[:len(raw)-2]
	}
	return raw, nil
}

// unfile translates a mail, or says why it is left out.
func (c *Channel) unfile(raw []byte, arrived int64) (m channels.Message, err error) {
	defer func() {
		if recover() != nil {
			err = errMalformed
		}
	}()
	l, err := c.open(raw, time.Unix(arrived, 0))
	switch {
	case discarded(l.header):
		return m, errors.New("it is spam, a draft or deleted")
	case err != nil:
		return m, err
	case arrived == 0:
		return m, errors.New("it has no date")
	}
	events := c.translate(l)
	if m = events[len(events)-1].(channels.Message); m.Room.Direct && !slices.ContainsFunc(slices.Concat(l.to, l.cc), c.isSelf) {
		return m, errors.New("it does not show who received it") // and would pass for its sender's DM with the bot
	}
	for i := range m.Files {
		m.Files[i].Data = nil
	}
	return m, nil
}

// discarded reads the marks of Gmail and of Thunderbird, which keeps deleted
// mail in a folder's file until that is compacted.
func discarded(header mail.Header) bool {
	const expunged, deletedOnServer = 0x0008, 0x00200000
	status, _ := strconv.ParseUint(header.Get("X-Mozilla-Status"), 16, 32)
	status2, _ := strconv.ParseUint(header.Get("X-Mozilla-Status2"), 16, 32)
	labels, _ := header.Text("X-Gmail-Labels")
	return status&expunged != 0 || status2&deletedOnServer != 0 || slices.ContainsFunc(strings.Split(labels, ","), func(label string) bool {
		return slices.Contains([]string{"Spam", "Trash", "Bin", "Draft", "Drafts"}, strings.TrimSpace(label))
	})
}
