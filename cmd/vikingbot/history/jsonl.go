package history

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"iter"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"vikingbot/channels"
	"vikingbot/gateway"
	"vikingbot/identity"
)

// A Record is one message of a JSON Lines history.
type Record struct {
	ID          Scalar  `json:"id"`
	Room        Scalar  `json:"room"`
	SpeakerID   Scalar  `json:"speaker_id"`
	SpeakerName Scalar  `json:"speaker_name"`
	Time        Scalar  `json:"time"`
	Text        *Scalar `json:"text"`
	Thread      Scalar  `json:"thread"`
	ReplyTo     Scalar  `json:"reply_to"`
	IsBot       bool    `json:"is_bot"`
}

// JSONLines yields a history's messages. Times without a zone are read in zone.
// It ends at the first error, which names the line.
func JSONLines(r io.Reader, zone *time.Location) iter.Seq2[channels.Message, error] {
	return func(yield func(channels.Message, error) bool) {
		for e, err := range records(r, zone) {
			if m, _ := e.event.(channels.Message); !yield(m, err) {
				return
			}
		}
	}
}

func records(r io.Reader, zone *time.Location) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		// People do say "ok" twice in a minute, so each copy of a line without
		// an id is a message of its own.
		copies, seed := map[uint64]uint32{}, maphash.MakeSeed()
		for line, err := range Lines[Record](r) {
			var m channels.Message
			if err == nil {
				if m, err = line.Value.Message(zone); err != nil {
					err = fmt.Errorf("line %d: %w", line.Number, err)
				}
			}
			if err != nil {
				yield(entry{}, err)
				return
			}
			e := entry{line: line.Number, room: m.Room.Alias.ID}
			if line.Value.ID.trimmed() == "" {
				sum := maphash.Comparable(seed, [2]string{m.Room.Alias.ID, string(m.Key)})
				if copies[sum]++; copies[sum] > 1 {
					m.Key, e.twin = identity.MessageKey(fmt.Sprint(m.Key, ".", copies[sum])), true
				}
			}
			if e.event = m; !yield(e, nil) {
				return
			}
		}
	}
}

// Message is the record as an observed message in a group of the local channel.
func (r Record) Message(zone *time.Location) (m channels.Message, err error) {
	room, speaker := r.Room.name(), r.SpeakerID.name()
	switch {
	case room == "":
		return m, errors.New(`"room" is missing`)
	case speaker == "":
		return m, errors.New(`"speaker_id" is missing`)
	case r.Text == nil:
		return m, errors.New(`"text" is missing`)
	case len(*r.Text) > gateway.MaxTextChars && utf8.RuneCountInString(string(*r.Text)) > gateway.MaxTextChars:
		return m, fmt.Errorf(`"text" is longer than %d characters`, gateway.MaxTextChars)
	}
	at, err := ParseTime(string(r.Time), zone)
	if err != nil {
		return m, err
	}
	m = channels.Message{
		Room: channels.Room{Alias: identity.Alias{Realm: gateway.Groups, ID: room}, Name: room},
		// A speaker's ID is stable only within a room, so each room is a realm.
		From: channels.Person{
			Alias: identity.Alias{Realm: identity.Realm("import." + url.QueryEscape(room)), ID: speaker},
			Name:  cmp.Or(r.SpeakerName.trimmed(), speaker), Bot: r.IsBot,
		},
		Key: identity.MessageKey(r.ID.trimmed()), Thread: identity.ThreadID(r.Thread.trimmed()), ReplyTo: identity.MessageKey(r.ReplyTo.trimmed()),
		Time: at, Content: identity.Content{Text: string(*r.Text)}, Passive: true,
	}
	if m.Key == "" {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %q", speaker, at.UnixMilli(), m.Text))
		m.Key = identity.MessageKey(hex.EncodeToString(sum[:12]))
	}
	return m, nil
}

// timeLayouts put the year first, or name the month, so none is ambiguous.
var timeLayouts = []string{
	time.RFC3339, "2006-1-2 15:4:5Z07:00", "2006-1-2 15:4:5Z0700", "2006-1-2 15:4:5Z07", "2006-1-2 15:4:5 Z07:00", "2006-1-2 15:4:5 Z0700",
	"2006-1-2 15:4Z07:00", "2006-1-2 15:4:5", "2006-1-2 15:4", "2006-1-2", time.RFC1123Z,
}

var relax = strings.NewReplacer(" UTC", "Z", " GMT", "Z", "/", "-", "T", " ")

// ParseTime reads RFC 3339, its usual relaxations, or Unix seconds or
// milliseconds. A time without a zone is read in zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	text = strings.TrimSpace(text)
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, nil
	}
	// Outside these years, a number is more likely a date such as 202701040914.
	const year1980, year2100 = 315532800, 4102444800
	if number, err := strconv.ParseFloat(text, 64); err == nil && number >= year1980 && number < year2100 {
		return time.UnixMilli(int64(math.Round(number * 1000))), nil
	} else if err == nil && number >= 1000*year1980 && number < 1000*year2100 {
		return time.UnixMilli(int64(number)), nil
	}
	relaxed := relax.Replace(strings.ToUpper(text))
	for _, layout := range timeLayouts {
		for _, spelling := range []string{relaxed, text} {
			if at, err := time.ParseInLocation(layout, spelling, zone); err == nil {
				return at, nil
			}
		}
	}
	if text == "" {
		return time.Time{}, errors.New(`"time" is missing`)
	}
	return time.Time{}, fmt.Errorf(`"time" is %.40q; write it with the year first, such as 2027-01-04T09:14:00Z`, text)
}
