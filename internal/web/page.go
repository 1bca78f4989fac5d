package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	readability "codeberg.org/readeck/go-readability/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"

	"vikingbot/internal/document"
)

// maxNesting is the largest sum of all nodes' depths in which an article is
// sought. The search takes time in proportion, and cannot be interrupted.
const maxNesting = 2_000_000

var errTangled = errors.New("the page is too complex to read")

// A Page is the text at a URL.
type Page struct {
	// URL is where it was found, after any redirects.
	URL string
	// Title is one line, and empty unless it is HTML that has one.
	Title string
	// Text is Markdown, with absolute links, if it was HTML.
	Text string
	// Cut says that there was more.
	Cut bool
}

// Read returns up to maxChars characters of the page, PDF, docx or text at
// address. Of a page that has an article, it returns the article alone.
func (c *Client) Read(ctx context.Context, address string, maxChars int) (Page, error) {
	file, err := c.Download(ctx, address)
	if err != nil {
		return Page{}, err
	}
	page := Page{URL: file.URL.String()}
	kind, _, _ := mime.ParseMediaType(cmp.Or(file.Type, http.DetectContentType(file.Data)))
	if (kind == "text/html" || kind == "application/xhtml+xml") && !bytes.HasPrefix(file.Data, []byte("%PDF-")) {
		if page.Title, file.Data, err = article(file); err != nil {
			return Page{}, err
		}
		file.Type = "text/html"
	}
	page.Text, page.Cut, err = document.Text(ctx, "", file.Type, file.Data, maxChars)
	return page, err
}

// article returns a page's title, and the part worth reading as UTF-8 HTML.
func article(file File) (title string, markup []byte, err error) {
	var source io.Reader = bytes.NewReader(file.Data)
	if encoding, _, certain := charset.DetermineEncoding(file.Data, file.Type); certain || !utf8.Valid(file.Data) {
		source = encoding.NewDecoder().Reader(source)
	}
	root, err := document.ParseHTML(source, document.DropEmphasis)
	if err != nil {
		return "", nil, errTangled
	}
	base := file.URL
	if n := first(root, atom.Base); n != nil {
		base = cmp.Or(target(n, base), base)
	}
	if n := first(root, atom.Title); n != nil && n.FirstChild != nil {
		title = strings.Join(strings.Fields(n.FirstChild.Data), " ")
	}
	if !resolveLinks(root, base) {
		return "", nil, errTangled
	}
	if nesting(root, 0) <= maxNesting && readability.CheckDocument(root) {
		if found, err := readability.FromDocument(root, base); err == nil && found.Node != nil {
			root = found.Node
		}
	}
	var out bytes.Buffer
	if html.Render(&out, root) != nil {
		return "", nil, errTangled
	}
	return title, out.Bytes(), nil
}

func first(root *html.Node, tag atom.Atom) *html.Node {
	for n := range root.Descendants() {
		if n.DataAtom == tag && n.Namespace == "" {
			return n
		}
	}
	return nil
}

// target is where n links to; nil if that is nowhere, or within the page.
func target(n *html.Node, base *url.URL) *url.URL {
	for _, attribute := range n.Attr {
		if href := strings.TrimSpace(attribute.Val); attribute.Key == "href" && href != "" && href[0] != '#' {
			if to, err := base.Parse(href); err == nil && (isHTTP(to) || to.Scheme == "mailto") {
				return to
			}
		}
	}
	return nil
}

// resolveLinks makes each link absolute, or else plain text. It reports false
// once the links alone outgrow any page.
func resolveLinks(root *html.Node, base *url.URL) bool {
	size := 0
	for n := range root.Descendants() {
		if n.DataAtom != atom.A {
			continue
		}
		to := target(n, base)
		if to == nil {
			n.Data, n.DataAtom, n.Attr = "span", atom.Span, nil
			continue
		}
		n.Attr = []html.Attribute{{Key: "href", Val: to.String()}}
		if size += len(n.Attr[0].Val); size > MaxBytes {
			return false
		}
	}
	return true
}

func nesting(n *html.Node, depth int) int {
	sum := depth
	for child := range n.ChildNodes() {
		sum += nesting(child, depth+1)
	}
	return sum
}
