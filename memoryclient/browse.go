package memoryclient

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"vikingbot/identity"
)

// maxPatternBytes bounds what a pattern costs for each character or name that it is tried on.
const maxPatternBytes = 1000

var errLongPattern = errors.New("the pattern is longer than 1,000 characters")

// A Hit is a line that Grep found.
type Hit struct {
	Memory identity.Memory
	// Lines are the memory's abstract, and then each line of its text.
	Lines []string
	// Line is the place in Lines, and Column the byte at which the match starts.
	Line, Column int
}

// Grep yields the lines of files that match a regular expression, in order,
// until ctx ends.
func Grep(ctx context.Context, files []File, expression string, anyCase bool) (iter.Seq[Hit], error) {
	if len(expression) > maxPatternBytes {
		return nil, errLongPattern
	} else if anyCase {
		expression = "(?i)" + expression
	}
	pattern, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	possible := sieve(expression)
	return func(yield func(Hit) bool) {
		for _, file := range files {
			for _, m := range file.Memories {
				if !possible(m.Abstract) && !possible(m.Text) {
					continue
				}
				lines := strings.Split(m.Abstract+"\n"+m.Text, "\n")
				for i, line := range lines {
					if ctx.Err() != nil {
						return
					} else if i == 0 && m.Type == identity.Resource || !possible(line) { // a document's abstract repeats its first line
						continue
					}
					if at := pattern.FindStringIndex(line); at != nil && !yield(Hit{m, lines, i, at[0]}) {
						return
					}
				}
			}
		}
	}, nil
}

// CheckGlob refuses a pattern of names that is malformed, or would take long to match.
func CheckGlob(pattern string) error {
	if len(pattern) > maxPatternBytes {
		return errLongPattern
	} else if !doublestar.ValidatePattern(pattern) {
		return doublestar.ErrBadPattern
	} else if strings.Count(pattern, "{") > 4 || strings.Count(pattern, "**") > 4 {
		return errors.New("the pattern has more than four {} or **") // each multiplies the work
	}
	return nil
}

// Glob lists the files under a URI whose whole URI, or the rest of it, matches a pattern.
func (t Tree) Glob(uri, pattern string) (files []File, err error) {
	if err := CheckGlob(pattern); err != nil {
		return nil, err
	}
	folder := t.Folder(uri)
	for _, f := range t.Under(uri) {
		if doublestar.MatchUnvalidated(pattern, strings.TrimPrefix(f.URI, folder)) || doublestar.MatchUnvalidated(pattern, f.URI) {
			files = append(files, f)
		}
	}
	return files, nil
}

// Within reports whether uri is target, or in that folder. Both are spelt out.
func Within(uri, target string) bool {
	rest, ok := strings.CutPrefix(uri, target)
	return ok && (rest == "" || rest[0] == '/' || target == Root)
}

// FindWhere is Library.Find among the wanted matches, or with nil among all.
// The best of them scores 1. wanted sees them best first, and may see one twice.
func FindWhere(ctx context.Context, library Library, turn identity.Turn, text string, limit int, wanted func(Match) bool) ([]Match, error) {
	if wanted == nil {
		return library.Find(ctx, turn, text, limit)
	}
	for asked := 8 * limit; ; asked *= 16 {
		matches, err := library.Find(ctx, turn, text, asked)
		all := len(matches) < asked
		if matches = slices.DeleteFunc(matches, func(m Match) bool { return !wanted(m) }); len(matches) < limit && !all && err == nil {
			continue
		}
		matches = matches[:min(len(matches), limit)]
		for i := range slices.Backward(matches) {
			matches[i].Score /= cmp.Or(matches[0].Score, 1)
		}
		return matches, err
	}
}

// ForgetFiles deletes those memories of files that the turn's speaker may, and
// counts them and the rest. If that is none of them, it returns ErrNotYours.
func ForgetFiles(ctx context.Context, library Library, turn identity.Turn, files ...File) (forgotten, kept int, err error) {
	for _, file := range files {
		for _, m := range file.Memories {
			switch err := library.Forget(ctx, turn, m); {
			case errors.Is(err, ErrNotYours):
				kept++
			case err != nil:
				return forgotten, kept, err
			default:
				forgotten++
			}
		}
	}
	if forgotten == 0 && kept > 0 {
		err = ErrNotYours
	}
	return forgotten, kept, err
}
