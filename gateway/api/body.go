package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"vikingbot/gateway"
	"vikingbot/gateway/access"
)

const (
	maxBodyBytes = 16 << 20
	// maxChatBytes holds four of the largest images, in base64.
	maxChatBytes = 56 << 20
	// maxValues bounds what a body of tiny values costs to decode and check.
	maxValues  = 100_000
	maxIDChars = 256
)

// refuseLongBody refuses by the stated length, without reading the body.
func refuseLongBody(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	if limit := ctx.Operation().MaxBodyBytes; limit > 0 && r.ContentLength > limit {
		refusal := fail(http.StatusRequestEntityTooLarge, fmt.Sprintf("The body is larger than %d MiB. Send less at a time.", limit>>20))
		access.WriteJSON(w, refusal.status, refusal)
		return
	}
	next(ctx)
}

// decodeBody is json.Unmarshal with errors that name a place and quote nothing.
func decodeBody(body []byte, into any) error {
	body, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err != nil || !utf8.Valid(body) {
		return errors.New("expected UTF-8 text")
	} else if countValues(body) > maxValues {
		return fmt.Errorf("expected at most %d JSON values; send less at a time", maxValues)
	}
	err = json.Unmarshal(body, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		read := body[:syntax.Offset]
		return fmt.Errorf("invalid JSON at line %d, column %d", bytes.Count(read, []byte("\n"))+1, utf8.RuneCount(read[bytes.LastIndexByte(read, '\n')+1:]))
	} else if err != nil {
		return errors.New("a number is out of range")
	}
	return nil
}

// countValues is about how many values a JSON text holds.
func countValues(text []byte) (values int) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case !quoted && (c == ',' || c == '[' || c == '{'):
			values++
		}
	}
	return values
}

// A label is an ID or a name of the caller's choosing.
type label string

// Schema states a label's limits. Bytes that are not UTF-8 match as U+FFFD.
func (label) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, MaxLength: new(maxIDChars), Pattern: "^[^\\x00-\\x1f\\x7f\uFFFD]*$", PatternDescription: "text without control characters"}
}

// words are what someone says.
type words string

// Schema states the limit of a message.
func (words) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, MaxLength: new(gateway.MaxTextChars)}
}

const notBlank = "expected text that is not blank"

// blank reports whether nothing would be stored of a text.
func blank[T ~string](text T) bool {
	return strings.TrimSpace(strings.ReplaceAll(string(text), "\x00", "")) == ""
}
