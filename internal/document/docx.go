package document

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
)

// maxInflated bounds the XML that is read from each part of a docx.
var maxInflated int64 = 64 << 20

const (
	// maxColumns is Word's own limit.
	maxColumns = 63
	// encryptedOffice names the stream in which Office keeps a locked document.
	encryptedOffice = "E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00a\x00c\x00k\x00a\x00g\x00e"
)

// readDocx reads a Word document's body, then its footnotes and endnotes.
func readDocx(ctx context.Context, data []byte, out *excerpt) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return errDamaged
	}
	// Word on the web may number the body, as in document2.xml.
	for i, pattern := range []string{"word/document*.xml", "word/footnotes.xml", "word/endnotes.xml"} {
		found := slices.IndexFunc(archive.File, func(f *zip.File) bool {
			matches, _ := path.Match(pattern, f.Name)
			return matches
		})
		if found >= 0 {
			err = readPart(ctx, archive.File[found], out)
		} else if i == 0 {
			err = ErrUnsupported
		}
		if err != nil || out.cut {
			break
		}
	}
	return err
}

func readPart(ctx context.Context, part *zip.File, out *excerpt) error {
	source, err := part.Open()
	if err != nil {
		return errDamaged
	}
	defer source.Close()
	limited := &io.LimitedReader{R: source, N: maxInflated + 1}
	decoder, w := xml.NewDecoder(limited), wordText{out: out}
	for !out.cut && ctx.Err() == nil {
		// Unlike Token, RawToken needs no memory for each open element.
		token, err := decoder.RawToken()
		switch {
		case limited.N == 0:
			return errTooLarge
		case errors.Is(err, io.EOF) && w.depth == 0:
			return nil
		case err != nil:
			return errDamaged
		}
		w.read(token)
	}
	return ctx.Err()
}

// A wordText turns WordprocessingML into lines: one a paragraph or table row.
type wordText struct {
	out *excerpt
	// depth counts the open elements; skip is that of the one being left out, or 0.
	depth, skip int
	// cells counts the open table cells, and columns those that the next text follows.
	cells, columns int
	// span is how many columns the open cell covers, if it says.
	span   int
	inText bool
	// label goes before a paragraph's text, if it has any.
	label string
}

func (w *wordText) read(token xml.Token) {
	switch t := token.(type) {
	case xml.StartElement:
		if w.depth++; w.skip == 0 {
			w.start(t)
		}
	case xml.EndElement:
		switch w.skip {
		case 0:
			w.end(t.Name.Local)
		case w.depth:
			w.skip = 0
		}
		w.depth--
	case xml.CharData:
		if w.inText {
			w.add(string(t))
		}
	}
}

func (w *wordText) start(e xml.StartElement) {
	switch name := e.Name.Local; name {
	case "del", "moveFrom", "pPrChange", "tcPrChange", "Fallback", "tabs", "rt":
		w.skip = w.depth
	case "t":
		w.inText = true
	case "tab", "ptab":
		w.add("\t")
	case "br", "cr", "txbxContent":
		w.endLine()
	case "noBreakHyphen":
		w.add("-")
	case "symEx": // an emoji
		if code, err := strconv.ParseInt(attribute(e, "char"), 16, 32); err == nil {
			w.add(string(rune(code)))
		}
	case "numId":
		if attribute(e, "val") != "0" && !strings.HasSuffix(w.label, "- ") {
			w.label += "- "
		}
	case "footnoteReference", "endnoteReference":
		w.add("[" + strings.TrimSuffix(name, "Reference") + " " + attribute(e, "id") + "]")
	case "footnote", "endnote":
		w.label = "[" + name + " " + attribute(e, "id") + "]"
	case "tc":
		w.cells++
	case "gridSpan":
		w.span, _ = strconv.Atoi(attribute(e, "val"))
	}
}

func (w *wordText) end(name string) {
	switch name {
	case "t":
		w.inText = false
	case "p":
		w.label = ""
		w.endLine()
	case "tc":
		w.cells--
		w.columns, w.span = min(w.columns+min(max(w.span, 1), maxColumns), maxColumns), 0
	case "tr":
		w.columns = 0
		w.endLine()
	}
}

func (w *wordText) endLine() {
	if w.cells <= 0 {
		w.out.gap = "\n"
	} else if w.out.gap == "" {
		w.out.gap = " "
	}
}

func (w *wordText) add(text string) {
	if w.columns > 0 && w.out.gap == " " {
		w.out.gap = ""
	}
	w.out.add(strings.Repeat(" | ", w.columns) + w.label + text)
	w.columns, w.label = 0, ""
}

func attribute(e xml.StartElement, name string) string {
	if i := slices.IndexFunc(e.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return e.Attr[i].Value
	}
	return ""
}
