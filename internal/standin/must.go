package standin

import (
	"encoding/json"
	"testing"
)

// Must ends the test if there is an error.
func Must(tb testing.TB, err error) {
	if tb.Helper(); err != nil {
		tb.Fatal(err)
	}
}

// JSON encodes a value of a stand-in's own making, and panics if it cannot.
func JSON(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
