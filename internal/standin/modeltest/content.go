package modeltest

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// content is a list of parts, which both dialects also take as a bare string.
type content []part

type part struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// OpenAI's images.
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url"`
	// The rest are Anthropic's.
	Source struct {
		Type      string `json:"type"`
		URL       string `json:"url"`
		Data      string `json:"data"`
		MediaType string `json:"media_type"`
	} `json:"source"`
	ID        string         `json:"id"`
	Name      string         `json:"name"`
	Thinking  string         `json:"thinking"`
	Signature string         `json:"signature"`
	Input     jsontext.Value `json:"input"`
	ToolUseID string         `json:"tool_use_id"`
	Content   content        `json:"content"`
}

func (c *content) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() != '"' {
		return json.UnmarshalDecode(in, (*[]part)(c))
	}
	text, err := in.ReadToken()
	if err == nil {
		*c = content{{Type: "text", Text: text.String()}}
	}
	return err
}

func (m *Message) addText(text string) {
	if m.Text != "" {
		m.Text += "\n"
	}
	m.Text += text
}
