// Package resource turns files, folders and pages into a library's documents.
//
// It stores no index. The library composes each folder's listing from the first
// lines of the documents that a turn may read, and each outline from headings.
package resource

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"vikingbot/internal/document"
	"vikingbot/internal/lazy"
	"vikingbot/internal/web"
	"vikingbot/memoryclient/local"
)

// maxChars leaves room for a title and a source.
const maxChars = local.MaxResourceChars - 10_000

var (
	errLong   = fmt.Errorf("it is longer than %d characters", maxChars)
	errSecret = errors.New("it looks like it holds secrets")
)

// A Document is a text that is ready to be kept.
type Document struct {
	// Source is its name as people wrote it, with slashes between folders.
	// Documents of one source replace each other, and no others do.
	Source string
	// Text is Markdown, whose first line is its abstract.
	Text string
}

// Titled is the document under a title, if that is not empty.
func (d Document) Titled(title string) Document {
	first, _, _ := strings.Cut(d.Text, "\n")
	if title = oneLine(title); title != "" && strings.Trim(first, "# ") != title {
		d.Text = fmt.Sprintf("# %.200s\n\n%s", title, d.Text)
	}
	return d
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "\uFFFD")), " ")
}

var (
	secretName = lazy.Regexp(`(?i)^(\.env.*|.*\.(env|pem|key|p12|pfx|ppk|jks|kdbx|tfstate|tfvars)|id_(rsa|dsa|ecdsa|ed25519).*|ov\.conf|kubeconfig|` +
		`[._]?(netrc|npmrc|pgpass|htpasswd|passwd|(git-|client[-_])?(secret|credential)s?|passwords?|api[-_ ]?keys?)(\..*)?|tokens?(\.txt|\.json)?)$`)
	privateKey = lazy.Regexp(`PRIVATE KEY( BLOCK)?-----\s+(?:[\w-]+: .*\s+)*[A-Za-z0-9+/]{60}`)
	// preamble is front matter and comments, which would make a poor abstract.
	preamble = lazy.Regexp(`^(?:---\n[\w-]+:(?s:.*?)\n---\n|<!--(?s:.*?)-->)\s*(?:# (.*))?`)
	titleKey = lazy.Regexp(`(?m)^title:[ \t]*["']?(.*?)["']?$`)
)

// Read makes a document of a file. Its errors are fit to show a model or a user.
func Read(ctx context.Context, name, mediaType string, data []byte) (Document, error) {
	if secretName().MatchString(path.Base(name)) {
		return Document{}, errSecret
	}
	text, cut, err := document.Text(ctx, name, mediaType, data, maxChars)
	if err != nil {
		return Document{}, err
	}
	return newDocument(name, text, cut)
}

// IsURL reports whether a source is one to Fetch.
func IsURL(source string) bool {
	scheme, _, ok := strings.Cut(strings.ToLower(source), "://")
	return ok && (scheme == "http" || scheme == "https")
}

// Fetch makes a document of a page. Its source holds neither the URL's password
// nor its query, which may be a key.
func Fetch(ctx context.Context, client *web.Client, address string) (Document, error) {
	u, err := url.Parse(address)
	if err != nil {
		return Document{}, web.ErrURL
	}
	page, err := client.Read(ctx, address, maxChars)
	if err != nil {
		return Document{}, err
	}
	source := strings.ToLower(u.Host) + cmp.Or(strings.TrimRight(u.Path, "/"), "/index")
	if u.RawQuery != "" {
		source += " " + digest(u.RawQuery)
	}
	d, err := newDocument(source, page.Text, page.Cut)
	return d.Titled(page.Title), err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "")

func newDocument(source, text string, cut bool) (Document, error) {
	d := Document{source, strings.TrimSpace(lineEnds.Replace(text))}
	if cut {
		return Document{}, errLong
	} else if privateKey().MatchString(d.Text) {
		return Document{}, errSecret
	}
	start := preamble().FindStringSubmatch(d.Text)
	if start == nil {
		return d, nil
	} else if title := titleKey().FindStringSubmatch(start[0]); title != nil {
		start[1] = title[1]
	}
	return d.Titled(cmp.Or(start[1], path.Base(source))), nil
}

func digest(text string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text))) }
