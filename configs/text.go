package configs

import (
	"os"
	"regexp"
	"strings"
	"sync"
)

// pattern is compiled at its first use. Most files need none, and every command would pay for it.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

const variableSyntax = `\$\{[A-Za-z_]\w*\}|\$[A-Za-z]\w*`

var variable = pattern(variableSyntax)

// expand fills in environment variables, once, and names one that is not set.
// A $NAME that is not set counts only if it is in capitals and stands apart,
// so that a dollar sign in a password survives.
func expand(text string) (expanded, unset string) {
	if !strings.Contains(text, "$") {
		return text, ""
	}
	var out strings.Builder
	done := 0
	for _, span := range variable().FindAllStringIndex(text, -1) {
		start, end := span[0], span[1]
		name := strings.Trim(text[start:end], "${}")
		if value, ok := os.LookupEnv(name); ok {
			out.WriteString(text[done:start] + value)
			done = end
		} else if text[end-1] == '}' || name == strings.ToUpper(name) && isBreak(text, start-1) && isBreak(text, end) {
			unset = name
		}
	}
	return out.String() + text[done:], unset
}

func isBreak(text string, i int) bool {
	return i < 0 || i == len(text) || strings.IndexByte(" /:@", text[i]) >= 0
}

var separators = strings.NewReplacer("_", "", "-", "")

// fold gives a name's camelCase and snake_case spellings one form.
func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// nearest returns the name most like word, and whether word looks like a slip for it.
func nearest(word string, names []string) (best string, slip bool) {
	word = fold(word[:min(len(word), 64)])
	least := 0
	for _, name := range names {
		if d := distance(word, fold(name)); best == "" || d < least {
			best, least = name, d
		}
	}
	return best, best != "" && (least <= 1 || least == 2 && len(best) >= 7)
}

// distance counts the insertions, deletions, changes and swaps from a to b.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-2][j-2])
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
