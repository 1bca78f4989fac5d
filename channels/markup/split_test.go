package markup_test

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"vikingbot/channels/markup"
)

// plainSize makes limits easy to count.
func plainSize(p markup.Part) int { return markup.UTF16Len(p.Plain) }

func wantParts(t *testing.T, f markup.Format, markdown string, want ...string) {
	t.Helper()
	var got []string
	for _, part := range f.Split(markdown) {
		got = append(got, part.Text)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q:\ngot  %q\nwant %q", markdown, got, want)
	}
}

func TestF1CutsFallAtTheWidestGap(t *testing.T) {
	f := markup.Format{Dialect: &chat, Limit: 24, Size: plainSize}
	wantParts(t, f, "one two three\n\nfour\nfive six", "one two three", "four\nfive six")
	wantParts(t, f, "one two three\nfour. Five six", "one two three", "four. Five six")
	wantParts(t, f, "one two three. Four five six", "one two three.", "Four five six")
	wantParts(t, f, "**one two three four five six**", "<b>one two three four five</b>", "<b>six</b>")
	wantParts(t, f, "会议改到了这个星期五的下午。请大家准时，不要迟到好吗", "会议改到了这个星期五的下午。", "请大家准时，不要迟到好吗")
	wantParts(t, f, "one two three\n# Four\nfive six", "one two three", "<b>Four</b>\n\nfive six")
	wantParts(t, f, "1. one two three four five six\n2. seven", "1. one two three four", "   five six\n2. seven")
}

func TestF1CodeIsKeptWholeOrReopened(t *testing.T) {
	f := markup.Format{Dialect: &chat, Limit: 20, Size: plainSize}
	wantParts(t, f, "Run:\n```go\nfirst()\nsecond()\n```", "Run:", "<pre in='go'>first()\nsecond()</pre>")
	wantParts(t, f, "```go\nfirst()\nsecond()\n\tthird()\n```", "<pre in='go'>first()\nsecond()</pre>", "<pre in='go'>\tthird()</pre>")
}

func TestF1ABlockThatJustFitsIsNotCut(t *testing.T) {
	for words := 780; words < 800; words++ {
		block := strings.Repeat("word ", words) + "end"
		wantParts(t, markup.Format{Dialect: &chat, Limit: 4000}, block+"\n\n"+block, block, block)
	}
}

func TestF4GraphemesStayWhole(t *testing.T) {
	for _, grapheme := range []string{"😀", "👩‍👩‍👧‍👦", "🇳🇴", "e\u0301"} {
		f := markup.Format{Dialect: &chat, Limit: 3*markup.UTF16Len(grapheme) - 1, Size: plainSize}
		wantParts(t, f, strings.Repeat(grapheme, 3), grapheme+grapheme, grapheme)
	}
}

func TestF4LinkLongerThanAPartIsKeptAsText(t *testing.T) {
	url := "https://x.org/" + strings.Repeat("a", 200)
	var shown string
	for _, part := range (markup.Format{Dialect: &chat, Limit: 50}).Split("[b](" + url + ")") {
		shown += part.Text
	}
	if !strings.Contains(shown, url) {
		t.Errorf("got %q", shown)
	}
}

func TestF2NativeTablesAreSpreadOverParts(t *testing.T) {
	const one = "<table>a¦b\n1¦2</table>"
	wantParts(t, markup.Format{Dialect: &page, MaxTables: 2}, strings.Repeat("a|b\n-|-\n1|2\n\n", 3), one+"\n"+one, one)
	wantParts(t, markup.Format{Dialect: &page, Limit: 20, Size: plainSize}, "a|b\n-|-\n1|2\n1|2", one, one)
}

func TestWorkIsLinear(t *testing.T) {
	for _, unit := range []string{"word ", "x", "> ", "- ", "- a\n", "*a_ ", "[a](", "![", "|-", "a|b\n-|-\n", "\u0301"} {
		measured := func(n int) (bytes int) {
			size := func(p markup.Part) int { bytes += len(p.Text); return plainSize(p) }
			markup.Format{Dialect: &chat, Limit: 100, Size: size}.Split(strings.Repeat(unit, n))
			return bytes
		}
		if small, large := measured(250), measured(2000); large > 12*small {
			t.Errorf("%q: 8 times the input rendered %d bytes, against %d", unit, large, small)
		}
	}
}

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{
		"Plain words, and more.", "# A\n> - **b** [c](https://x.org) `d`\n\n```go\ne\n```", "a|b\n-|-\n@every*one*|会", "1.\n   - ~~a~~ &#64; http://x/y_(z)",
	} {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, markdown string, extra uint8) {
		for _, dialect := range []*markup.Dialect{&chat, &page} {
			format := markup.Format{Dialect: dialect, Limit: 400 + int(extra)}
			parts := format.Split(markdown)
			if !strings.Contains(markdown, "\n") && strings.IndexFunc(markdown, unicode.IsLetter) == 0 && !strings.HasSuffix(markdown, `\`) &&
				!slices.Equal(parts, format.Split(markdown+"\n")) {
				t.Errorf("a final newline changes %q", parts)
			}
			for _, part := range parts {
				both := part.Text + part.Plain
				switch {
				case max(utf8.RuneCountInString(part.Text), utf8.RuneCountInString(part.Plain)) > format.Limit:
					t.Errorf("over the limit: %q", part)
				case !utf8.ValidString(both), strings.ContainsFunc(both, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }):
					t.Errorf("unprintable: %q", part)
				case strings.Contains(part.Plain, "@everyone"):
					t.Errorf("pings: %q", part)
				}
				// XML has no place for two of Unicode's characters.
				if _, err := read(part.Text); err != nil && !strings.ContainsAny(part.Text, "\ufffe\uffff") {
					t.Errorf("%v in %q", err, part.Text)
				}
			}
		}
	})
}

func BenchmarkSplit(b *testing.B) {
	const section = "## Plan\nShip **on Friday**, as [agreed](https://example.com).\n\n- `go test`\n- tag it\n\n"
	for name, markdown := range map[string]string{
		"plain": "The demo moved to Friday, as Maya said this morning.", "formatted": section, "long": strings.Repeat(section, 200),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				markup.Format{Dialect: &chat, Limit: 4096}.Split(markdown)
			}
		})
	}
}
