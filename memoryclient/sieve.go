package memoryclient

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// sieve returns a test that every text passes in which a valid regular
// expression has a match. It is many times faster than the expression.
func sieve(expression string) func(text string) bool {
	parsed, _ := syntax.Parse(expression, syntax.Perl) // it has been compiled
	needed := literals(parsed)
	return func(text string) bool {
		folded := ""
		return needed == nil || slices.ContainsFunc(needed, func(l literal) bool {
			if !l.anyCase {
				return strings.Contains(text, l.text)
			} else if folded == "" {
				folded = fold(text)
			}
			return strings.Contains(folded, l.text)
		})
	}
}

// A literal is text that a match holds. With anyCase, it is folded.
type literal struct {
	text    string
	anyCase bool
}

// literals lists texts of which every match holds one, or is nil if it knows none.
func literals(re *syntax.Regexp) (needed []literal) {
	switch re.Op {
	case syntax.OpLiteral:
		if text := string(re.Rune); re.Flags&syntax.FoldCase != 0 {
			return []literal{{fold(text), true}}
		} else if !slices.Contains(re.Rune, unicode.ReplacementChar) { // which also matches a stray byte
			return []literal{{text, false}}
		}
	case syntax.OpCapture, syntax.OpPlus:
		return literals(re.Sub[0])
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if found := literals(part); shortest(found) > shortest(needed) {
				needed = found
			}
		}
	case syntax.OpAlternate:
		for _, branch := range re.Sub {
			found := literals(branch)
			if found == nil {
				return nil
			}
			needed = append(needed, found...)
		}
	}
	return needed
}

func shortest(all []literal) int {
	if all == nil {
		return 0
	}
	return len(slices.MinFunc(all, func(a, b literal) int { return len(a.text) - len(b.text) }).text)
}

// fold gives one text for all that an expression takes for the same in any case.
func fold(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if c >= utf8.RuneSelf {
			return string(folded[:i]) + strings.Map(leastCase, text[i:])
		} else if c-'a' < 26 {
			folded[i] = c - 'a' + 'A'
		}
	}
	return string(folded)
}

func leastCase(r rune) rune {
	least := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	return least
}
