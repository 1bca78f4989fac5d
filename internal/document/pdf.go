package document

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
)

const maxPDFTime = 2 * time.Minute

var (
	// pdfSlots bounds how many PDFs are read at once.
	pdfSlots = make(chan struct{}, 2)
	// interpretFor is about how long PDFium takes to compile.
	interpretFor = 4 * time.Second

	// pdfText tidies PDFium's text, in which \ufffe is a hyphen that ends a line.
	pdfText = strings.NewReplacer("\r\n", "\n", "\ufffe", "-\n")
)

// readPDF reads a PDF in a WebAssembly sandbox that lasts for this one file.
func readPDF(ctx context.Context, data []byte, out *excerpt) error {
	select {
	case pdfSlots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	// A sandbox cannot be interrupted while it starts, so nothing waits for it.
	r, done := &pdfReader{data: data, out: excerpt{room: out.room}}, make(chan error, 1)
	go func() {
		defer func() { <-pdfSlots }()
		done <- r.run(ctx)
	}()
	select {
	case err := <-done:
		out.add(r.out.text.String())
		out.cut = r.out.cut
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run has PDFium compiled only once interpreting has taken as long as that
// would, over this file and those just before it, or is bound to.
func (r *pdfReader) run(ctx context.Context) error {
	e := spare.Swap(nil)
	if e == nil {
		e = newEngine(false)
	}
	defer func() { e.park() }()
	if !e.compiled {
		r.hurried = true
		if err := e.inSandbox(ctx, interpretFor-e.worked, r.read); !errors.Is(err, errTooLarge) || ctx.Err() != nil {
			return err
		}
		e.close()
		e, r.hurried = newEngine(true), false
	}
	return e.inSandbox(ctx, maxPDFTime, r.read)
}

// A pdfReader remembers its place, so that another sandbox can go on from it.
type pdfReader struct {
	data []byte
	out  excerpt
	// page counts the pages that are read.
	page             int
	hasText, damaged bool
	// hurried has it give up with errTooLarge on a file that is too long to interpret.
	hurried bool
}

// hopeless reports whether the rest would take longer than interpretFor, at the pace so far.
func (r *pdfReader) hopeless(pages int, spent time.Duration) bool {
	const sample = 2 // the first page also pays for the fonts
	if !r.hurried || r.page < sample {
		return false
	}
	left := min(pages-r.page, r.out.room/(r.out.text.Len()/r.page+1))
	return spent/time.Duration(r.page) > interpretFor/time.Duration(left+1)
}

func (r *pdfReader) read(ctx context.Context, sandbox pdfium.Pdfium) error {
	file, err := sandbox.OpenDocument(&requests.OpenDocument{File: &r.data})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return errPassword
	} else if err != nil {
		return errDamaged
	}
	pages, err := sandbox.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: file.Document})
	if err != nil {
		return errDamaged
	}
	for began := time.Now(); r.page < pages.PageCount && (!r.out.cut || !r.hasText); r.page++ {
		if r.hopeless(pages.PageCount, time.Since(began)) {
			return errTooLarge
		}
		text, err := pageText(sandbox, &requests.FPDF_LoadPage{Document: file.Document, Index: r.page})
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			text, r.damaged = "(cannot be read)", true
		case text == "":
			text = "(scanned or blank)"
		default:
			r.hasText = true
		}
		if pages.PageCount > 1 {
			text = fmt.Sprintf("[page %d]\n%s", r.page+1, text)
		}
		r.out.gap = "\n\n"
		r.out.add(text)
	}
	switch {
	case r.hasText:
		return nil
	case r.damaged:
		return errUnreadable
	}
	return errScanned
}

// pageText includes what was typed into a form, which is no part of a page
// until the page is flattened and loaded again.
func pageText(sandbox pdfium.Pdfium, place *requests.FPDF_LoadPage) (string, error) {
	form, err := sandbox.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: place.Document})
	if err != nil {
		return "", err
	}
	if form.FormType != enums.FPDF_FORMTYPE_NONE {
		page, err := sandbox.FPDF_LoadPage(place)
		if err != nil {
			return "", err
		}
		_, err = sandbox.FPDFPage_Flatten(&requests.FPDFPage_Flatten{Page: requests.Page{ByReference: &page.Page}})
		if _, closeErr := sandbox.FPDF_ClosePage(&requests.FPDF_ClosePage{Page: page.Page}); err != nil || closeErr != nil {
			return "", errDamaged
		}
	}
	// GetPageText would do the rest, but it garbles emoji and mathematical letters.
	page, err := sandbox.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: requests.Page{
		ByIndex: &requests.PageByIndex{Document: place.Document, Index: place.Index},
	}})
	if err != nil {
		return "", err
	}
	defer func() { _, _ = sandbox.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: page.TextPage}) }()
	chars, err := sandbox.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: page.TextPage})
	if err != nil || chars.Count <= 0 {
		return "", err
	}
	text, err := sandbox.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: page.TextPage, Count: chars.Count})
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(pdfText.Replace(text.Text)), nil
}
