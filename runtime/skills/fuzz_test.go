package skills

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"vikingbot/internal/standin"
)

// FuzzParse checks that a description is one short line, and that Windows changes nothing.
func FuzzParse(f *testing.F) {
	f.Add("---\nname: a\ndescription: >\n  Does\n  things\nalways: yes\nmetadata:\n  vikingbot: {requires: {bins: [git], env: A}}\n---\n# Title\nBody\n")
	f.Add("---\nmetadata: '{\"always\": true}'\nx: &a [1]\ny: *a\n...\nBody")
	f.Fuzz(func(t *testing.T, text string) {
		skill, err := parse([]byte("\n" + text))
		if err != nil || strings.Contains(text, "\r") {
			return
		}
		if d := skill.Description; !utf8.ValidString(d+skill.body) || strings.Contains(d, "\n") || utf8.RuneCountInString(d) > maxDescriptionChars {
			t.Errorf("the description is %q", d)
		}
		saved := "\ufeff\r\n" + strings.ReplaceAll(text, "\n", "\r\n")
		if again, err := parse([]byte(saved)); !strings.Contains(text, "\x00") && (err != nil || !reflect.DeepEqual(again, skill)) {
			t.Errorf("read %+v, but from Windows %+v, %v", skill, again, err)
		}
	})
}

func TestTangledFrontMatterIsRefusedCheaply(t *testing.T) {
	aliases := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for _, head := range []string{
		"a: " + strings.Repeat("[", 7000) + strings.Repeat("]", 7000),
		"metadata: '" + strings.Repeat("[", 7000) + strings.Repeat("]", 7000) + "'",
		strings.Repeat("- ", 7000),
		strings.Repeat("a: 1\n", 40_000),
		aliases + "description: *a39\nmetadata: {requires: {bins: *a39}}",
	} {
		standin.Frugal(t, 30, func() {
			if _, err := parse([]byte("---\n" + head + "\n---\nBody")); err == nil {
				t.Errorf("%.20q was read", head)
			}
		})
	}
}
