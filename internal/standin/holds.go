package standin

import (
	"strings"
	"testing"
)

// Holds fails the test unless text holds each part, and lacks each that follows a "!".
func Holds(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if rest, negated := strings.CutPrefix(part, "!"); strings.Contains(text, rest) == negated {
			tb.Errorf("want %q in:\n%.5000s", part, text)
		}
	}
}
