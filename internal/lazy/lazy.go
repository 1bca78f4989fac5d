// Package lazy puts off work that would cost every start time and memory.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern at its first use, and panics then if it is wrong.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
