// Package history reads chat logs and stores them as observed messages.
package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// MaxLineBytes is the longest line of a JSON Lines file.
const MaxLineBytes = 2 << 20

// A Line is one value of a JSON Lines file.
type Line[T any] struct {
	Number int
	Value  T
}

// Lines yields the objects of a JSON Lines file, skipping blank lines. It ends
// at the first error, which names the line.
func Lines[T any](r io.Reader) iter.Seq2[Line[T], error] {
	return func(yield func(Line[T], error) bool) {
		scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
		scanner.Buffer(make([]byte, 64<<10), MaxLineBytes)
		var line Line[T]
		for scanner.Scan() {
			line = Line[T]{Number: line.Number + 1}
			text := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\uFEFF"))) // joined files have a mark on later lines too
			if len(text) == 0 {
				continue
			}
			if err := decodeLine(text, &line.Value); err != nil {
				yield(line, fmt.Errorf("line %d: %w", line.Number, err))
				return
			}
			if !yield(line, nil) {
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			yield(line, fmt.Errorf("line %d: longer than %d MiB", line.Number+1, MaxLineBytes>>20))
		} else if err != nil {
			yield(line, err)
		}
	}
}

func decodeLine(text []byte, into any) error {
	if !utf8.Valid(text) {
		return errors.New("not UTF-8: save the file as UTF-8")
	} else if text[0] != '{' {
		return errors.New("not a JSON object: the file must hold one object on each line")
	}
	err := json.Unmarshal(text, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	} else if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("bad JSON at byte %d: %w (each object must be on one line)", syntax.Offset, err)
	}
	return err
}

// A Scalar is a JSON string or number, as text. Exports write IDs as either.
type Scalar string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (s *Scalar) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	switch token, err := d.ReadToken(); token.Kind() {
	case '"', '0':
		*s = Scalar(token.String())
		return nil
	case '[', '{', 't', 'f':
		return fmt.Errorf("%q must be text or a number", d.StackPointer().LastToken())
	default:
		return err
	}
}

func (s Scalar) trimmed() string { return strings.TrimSpace(string(s)) }

// name is the same however its accents are encoded.
func (s Scalar) name() string { return norm.NFC.String(s.trimmed()) }
