package document

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"vikingbot/internal/standin"
)

// readsSoundly checks that a file's text is valid, and that a shorter excerpt is its start.
func readsSoundly(t *testing.T, name, data string, limit int) {
	whole, _, err := Text(t.Context(), name, "", []byte(data), 1<<20)
	if err != nil {
		return
	}
	text, cut, err := Text(t.Context(), name, "", []byte(data), limit)
	if !utf8.ValidString(whole) || utf8.RuneCountInString(text) > limit || err != nil {
		t.Fatalf("read %q, and then %q, %v", whole, text, err)
	}
	// Where a page is cut, its Markdown closes what is open.
	if name != "a.html" && (!strings.HasPrefix(whole, text) || cut == (text == whole)) {
		t.Errorf("%q, cut %v, is no excerpt of %q", text, cut, whole)
	}
}

func FuzzDocx(f *testing.F) {
	f.Add(paragraph("a &amp; 会议")+row(paragraph("b"), `<w:gridSpan w:val="2"/>`+paragraph("c")), uint8(4))
	f.Add(`<w:p><w:numId w:val="1"/><w:del>`+run("a")+`</w:del><w:symEx w:char="1F600"/><w:footnoteReference w:id="1"/><w:br/></w:p>`, uint8(200))
	f.Fuzz(func(t *testing.T, body string, limit uint8) { readsSoundly(t, "a.docx", docx(body), int(limit)) })
}

func FuzzHTML(f *testing.F) {
	f.Add(`<p><b>a<p><a href="/x">会议</a><table><tr><td>1<td><ol start=3><li>2</table><pre><code>c</code></pre>`, uint8(4))
	f.Fuzz(func(t *testing.T, page string, limit uint8) { readsSoundly(t, "a.html", "<p>"+page, int(limit)) })
}

func TestUnclosedTagsAreNotMultiplied(t *testing.T) {
	var tags, attributes strings.Builder
	for i := range 400 {
		fmt.Fprintf(&tags, "<font size=%d>", i)
		fmt.Fprintf(&attributes, " a%d", i)
	}
	for _, opening := range []string{tags.String(), "<a href=/x" + attributes.String() + ">"} {
		standin.Frugal(t, 20, func() {
			if _, err := ParseHTML(strings.NewReader("<p>"+opening+strings.Repeat("<p>x", 10_000)), KeepEmphasis); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestALargePageKeepsItsLinksAndEmphasis(t *testing.T) {
	page, err := ParseHTML(strings.NewReader(strings.Repeat(`<p><A href="/x"><b>1</b></A> <a name=n>2 <a href="/y">3</a></p>`, 1000)), KeepEmphasis)
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := Markdown(page); strings.Count(text, "[**1**](/x)") != 1000 || strings.Count(text, "[3](/y)") != 1000 {
		t.Errorf("got %.100q", text)
	}
}

func TestARepeatedListMarkCountsOnce(t *testing.T) {
	check(t, map[string]sample{"marks": {data: docx("<w:p>" + strings.Repeat(`<w:numId w:val="1"/>`, 3) + run("a") + "</w:p>"), want: "- a"}})
}

func TestPiecesAreNotJoinedOneByOne(t *testing.T) {
	var roots strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&roots, "<body a%d>word", i)
	}
	for _, page := range []string{strings.Repeat("word<!---->", 20_000), strings.Repeat("<b>word</b>", 20_000), roots.String()} {
		standin.Frugal(t, 100, func() {
			text, _, err := Text(t.Context(), "a.html", "", []byte(page), 1<<20)
			if text != strings.Repeat("word", strings.Count(page, "word")) {
				t.Errorf("got %.40q, %v", text, err)
			}
		})
	}
}
