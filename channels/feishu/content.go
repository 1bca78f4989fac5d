package feishu

import (
	"cmp"
	"encoding/json"
	"mime"
	"path/filepath"
	"slices"
	"strings"

	"vikingbot/identity"
	"vikingbot/internal/lazy"
)

// A node is a message's content, or an element of a rich text or a card.
type node struct {
	Tag      string `json:"tag"`
	Text     tree   `json:"text"`
	Title    tree   `json:"title"`
	Content  tree   `json:"content"`
	Href     string `json:"href"`
	Language string `json:"language"`
	UserID   string `json:"user_id"`
	UserName string `json:"user_name"`
	Emoji    string `json:"emoji_type"`
	ImageKey string `json:"image_key"`
	FileKey  string `json:"file_key"`
	FileName string `json:"file_name"`
	// The parts of a card.
	Header   tree `json:"header"`
	Body     tree `json:"body"`
	Elements tree `json:"elements"`
	Columns  tree `json:"columns"`
	Fields   tree `json:"fields"`
	// The parts of a place, a poll, an event or a task.
	Name    tree `json:"name"`
	Topic   tree `json:"topic"`
	Summary tree `json:"summary"`
	Options tree `json:"options"`
}

// A tree is a field that holds a string, a node or a list, as the type of message decides.
type tree struct {
	text string
	node *node
	list []tree
}

// UnmarshalJSON keeps what it can of a shape that it does not expect.
func (t *tree) UnmarshalJSON(raw []byte) error {
	switch raw[0] {
	case '{':
		_ = json.Unmarshal(raw, &t.node)
	case '[':
		_ = json.Unmarshal(raw, &t.list)
	case '"':
		_ = json.Unmarshal(raw, &t.text)
	}
	return nil
}

// content is what m says. Of a type that holds no words, it is the type's name in brackets.
func (m *message) content() identity.Content {
	var root node
	_ = json.Unmarshal([]byte(m.Body.Content), &root) // Not every type's content is JSON.
	r := reading{message: m}
	switch m.Type {
	case "image":
		r.attach(root.ImageKey, "image", identity.File{Name: "image.jpg", Type: "image/jpeg"})
	case "audio":
		r.attach(root.FileKey, "file", identity.File{Name: "voice.ogg", Type: "audio/ogg"})
	case "file", "media":
		r.attachNamed(root)
	case "text", "post", "interactive":
		r.Text = r.node(&root)
	default:
		r.Text = "[" + strings.ReplaceAll(m.Type, "_", " ") + "] " + r.node(&root)
	}
	r.Text = strings.TrimSpace(m.withNames(r.Text))
	return r.Content
}

var placeholder = lazy.Regexp(`@_(?:all|user_\d+)`)

func (m *message) withNames(text string) string {
	if !strings.Contains(text, "@_") {
		return text
	}
	return placeholder().ReplaceAllStringFunc(text, func(key string) string {
		if key == "@_all" {
			return "@all"
		}
		if i := slices.IndexFunc(m.Mentions, func(named mention) bool { return named.Key == key }); i >= 0 {
			return "@" + m.Mentions[i].Name
		}
		return key
	})
}

// A reading gathers a message's files while its text is read.
type reading struct {
	message *message
	identity.Content
}

// attach adds a file, unless it is in a card, from which Feishu lets nobody fetch it.
func (r *reading) attach(key, kind string, file identity.File) {
	if key != "" && r.message.Type != "interactive" {
		file.Ref = resource{r.message.ID, key, kind}.ref()
		r.Files = append(r.Files, file)
	}
}

func (r *reading) attachNamed(n node) {
	name := cmp.Or(n.FileName, "video.mp4")
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(filepath.Ext(name)), ";")
	r.attach(n.FileKey, "file", identity.File{Name: name, Type: mediaType})
}

// node returns an element as Markdown.
func (r *reading) node(n *node) string {
	switch n.Tag {
	case "a":
		if n.Text.text == "" || n.Text.text == n.Href {
			return n.Href
		}
		return "[" + n.Text.text + "](" + n.Href + ")"
	case "at":
		if placeholder().MatchString(n.UserID) {
			return n.UserID
		}
		return "@" + cmp.Or(n.UserName, n.UserID)
	case "emotion":
		return ":" + n.Emoji + ":"
	case "code_block":
		return fenced(strings.ToLower(n.Language), strings.TrimSuffix(n.Text.text, "\n"))
	case "hr":
		return "---"
	case "img":
		r.attach(n.ImageKey, "image", identity.File{Name: "image.jpg", Type: "image/jpeg"})
		return ""
	case "media":
		r.attachNamed(*n)
		return ""
	}
	return r.lines([]tree{n.Header, n.Title, n.Name, n.Topic, n.Summary, n.Text, n.Content, n.Body, n.Elements, n.Columns, n.Fields, n.Options})
}

// lines returns each of trees that says something, on a line of its own.
func (r *reading) lines(trees []tree) string {
	var lines []string
	for _, t := range trees {
		if line := r.tree(t); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// tree reads a list as lines, and a list within that as the pieces of one line.
func (r *reading) tree(t tree) string {
	switch {
	case t.node != nil:
		return r.node(t.node)
	case t.list == nil:
		return t.text
	}
	rows := make([]tree, len(t.list))
	for i, row := range t.list {
		rows[i] = row
		if row.list != nil {
			var line strings.Builder
			for _, piece := range row.list {
				line.WriteString(r.tree(piece))
			}
			rows[i] = tree{text: line.String()}
		}
	}
	return r.lines(rows)
}
