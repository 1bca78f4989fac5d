package document

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/requests"
)

// pdf makes a file with a page for each list of text operators. Its font shows
// ^ as a Chinese character and ~ as an emoji. A page of "form" has a filled
// field, and one of "lost" is missing.
func pdf(trailer string, pages ...string) string {
	stream := func(keys, body string) string {
		return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", keys, len(body), body)
	}
	const fonts = "/Resources<</Font<</F 3 0 R>>>>"
	objects := []string{
		"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[5 0 R]>>>>",
		"",
		"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 4 0 R>>",
		stream("", "begincmap 2 beginbfchar <5E> <4F1A> <7E> <D83DDE00> endbfchar endcmap"),
		"<</Type/Annot/Subtype/Widget/FT/Tx/T(n)/V(typed)/Rect[50 600 150 620]/AP<</N 6 0 R>>>>",
		stream("/Subtype/Form/BBox[0 0 100 20]"+fonts, "BT /F 12 Tf 2 5 Td (typed) Tj ET"),
	}
	kids := ""
	for _, page := range pages {
		kids += fmt.Sprintf("%d 0 R ", len(objects)+1)
		keys := fmt.Sprintf("/Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]%s/Contents %d 0 R", fonts, len(objects)+2)
		switch page {
		case "form":
			objects = append(objects, "<<"+keys+"/Annots[5 0 R]>>", stream("", "BT "+show("Name:")+" ET"))
		case "lost":
			objects = append(objects, "null")
		default:
			objects = append(objects, "<<"+keys+">>", stream("", "BT "+page+" ET"))
		}
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(pages), kids)
	file, index := "%PDF-1.4\n", fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		index += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%s%strailer\n<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\n", file, index, len(objects)+1, trailer, len(file))
}

func show(text string) string { return "/F 12 Tf 50 700 Td (" + text + ") Tj" }

func TestPDF(t *testing.T) {
	set(t, &interpretFor, time.Hour)
	text, cut, err := Text(t.Context(), "", "", []byte(pdf("", show("one"), show("two"))), 21)
	if text != "[page 1]\none\n\n[page 2" || !cut || err != nil {
		t.Errorf("got %q, cut %v, %v", text, cut, err)
	}
	first := spare.Load()
	if _, _, err := Text(t.Context(), "a.pdf", "", []byte("no PDF"), 21); !errors.Is(err, errDamaged) {
		t.Errorf("a damaged file gave %v", err)
	}
	if text, _, err := Text(t.Context(), "", "", []byte(pdf("", show("three"))), 21); text != "three" || first == nil || spare.Load() != first {
		t.Errorf("the next file gave %q, %v; on the same engine: %v", text, err, spare.Load() == first)
	}
}

// The cases share a sandbox, which is slow to start under the race detector.
func TestPDFPages(t *testing.T) {
	key := "<" + strings.Repeat("ab", 32) + ">"
	whole := pdf("", show("a"))
	samples := map[string]sample{
		"spaces by position": {data: pdf("", "/F 12 Tf 50 700 Td [(W)80(ords)-333(apart)] TJ"), want: "Words apart"},
		"beyond ASCII":       {data: pdf("", show("a^~b")), want: "a会😀b"},
		"hyphen":             {data: pdf("", show("well-")+" 0 -14 Td (known) Tj"), want: "well-\nknown"},
		"form":               {data: pdf("", "form"), want: "Name:\ntyped"},
		"some pages fail":    {data: pdf("", "", show("a"), "lost"), want: "[page 1]\n(scanned or blank)\n\n[page 2]\na\n\n[page 3]\n(cannot be read)"},
		"all pages fail":     {data: pdf("", "lost"), err: errUnreadable},
		"no text":            {data: pdf("", "", ""), err: errScanned},
		"cut short":          {data: whole[:40], err: errDamaged},
		"locked":             {data: pdf("/Encrypt<</Filter/Standard/V 1/R 2/P -4/O"+key+"/U"+key+">>", show("a")), err: errPassword},
	}
	e := newEngine(false)
	defer e.close()
	err := e.inSandbox(t.Context(), time.Hour, func(ctx context.Context, sandbox pdfium.Pdfium) error {
		for title, s := range samples {
			r := pdfReader{data: []byte(s.data), out: excerpt{room: 1000}}
			if err := r.read(ctx, sandbox); !errors.Is(err, s.err) || err == nil && r.out.text.String() != s.want {
				t.Errorf("%s: got %q, %v; want %q, %v", title, r.out.text.String(), err, s.want, s.err)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestPDFSandboxSeesNoFilesAndStopsWithItsContext(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.pdf")
	if err := os.WriteFile(file, []byte(pdf("", show("a"))), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := pdfReader{data: []byte(pdf("", show("a"))), out: excerpt{room: 1000}}
	e := newEngine(false)
	err := e.inSandbox(ctx, time.Hour, func(ctx context.Context, sandbox pdfium.Pdfium) error {
		if _, err := sandbox.OpenDocument(&requests.OpenDocument{FilePath: &file}); err == nil {
			t.Error("the sandbox opened a file of the host's")
		}
		cancel()
		return r.read(ctx, sandbox)
	})
	if e.park(); !errors.Is(err, errTooLarge) || r.page != 0 || spare.Load() == e {
		t.Errorf("read %d pages, %v; the engine is kept: %v", r.page, err, spare.Load() == e)
	}
}
