package engage

import (
	"slices"
	"strings"
	"unicode/utf8"
)

const openers = " what when where which who whose why how is are was were do does did can could will would should has have "

// Whole reports whether text is a question that stands alone, and not a piece
// of one that is still being typed.
func Whole(text string) bool {
	words := slices.DeleteFunc(strings.Fields(strings.ToLower(text)), func(word string) bool { return word[0] == '@' })
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	if strings.HasSuffix(last, "?") || strings.HasSuffix(last, "？") {
		unspaced := len(last) > 2*utf8.RuneCountInString(last) && utf8.RuneCountInString(last) > 5
		return len(words) >= 3 || unspaced
	}
	return len(words) >= 6 && strings.Contains(openers, " "+strings.TrimSuffix(words[0], "'s")+" ")
}
