package hook

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"vikingbot/gateway/mcp"
)

// An entry is a line of a transcript.
type entry struct {
	Type    string    `json:"type"`
	ID      string    `json:"uuid"`
	Time    time.Time `json:"timestamp"`
	Message struct {
		Content content `json:"content"`
	} `json:"message"`
	Origin struct {
		Kind string `json:"kind"`
	} `json:"origin"`
	Summary bool `json:"isCompactSummary"`
	// Fork is set on what some kinds of fork have copied from another session.
	Fork *struct{} `json:"forkedFrom"`
	// These are set on what neither the person nor the main agent wrote.
	Meta      bool `json:"isMeta"`
	Sidechain bool `json:"isSidechain"`
	APIError  bool `json:"isApiErrorMessage"`
}

// content is a message's texts. It is written as one, or as a list of blocks.
type content []string

// UnmarshalJSON implements json.Unmarshaler.
func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{""}
		return json.Unmarshal(data, &(*c)[0], lenient)
	}
	var blocks []struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}
	err := json.Unmarshal(data, &blocks, lenient)
	for _, block := range blocks {
		if block.Type == "text" {
			*c = append(*c, block.Text)
		}
	}
	return err
}

// typed is false for what Claude Code writes in the person's name. That opens
// with a tag such as <command-name>, <bash-stdout> or <ide_selection>.
func typed(text string) bool {
	text = strings.TrimSpace(text)
	if rest, tagged := strings.CutPrefix(text, "<"); tagged {
		name := rest[:max(strings.IndexAny(rest, "> \n"), 0)]
		return !strings.ContainsAny(name, "-_")
	}
	return text != "" && !strings.HasPrefix(text, "[Request interrupted")
}

// A turn runs from one message to the agent up to the next.
type turn struct {
	// offset is where in the transcript it starts.
	offset int64
	// opening has no Part unless the person wrote it, or it is a summary.
	opening mcp.Utterance
	// reply is what the agent wrote after its last tool call.
	reply   string
	replied time.Time
	// open is set on the transcript's last.
	open bool
	// inherited is set on one that is another session's to capture.
	inherited bool
}

func newTurn(e entry, offset int64) turn {
	t := turn{offset: offset, opening: mcp.Utterance{ID: e.ID, Time: e.Time}, replied: e.Time, inherited: e.Fork != nil}
	if e.Summary {
		t.opening.Part, t.opening.Text = mcp.Handover, summary(strings.Join(e.Message.Content, "\n"))
	} else if words := slices.DeleteFunc(e.Message.Content, func(text string) bool { return !typed(text) }); len(words) > 0 && !e.Meta && (e.Origin.Kind == "" || e.Origin.Kind == "human") {
		t.opening.Part, t.opening.Text = mcp.Prompt, strings.Join(words, "\n")
	}
	return t
}

// summary is a compaction's, without the words around it that are always the same.
func summary(text string) string {
	if strings.HasPrefix(text, "This session is being continued") {
		_, text, _ = strings.Cut(text, "\n")
	}
	if strings.HasPrefix(strings.TrimSpace(text), "<system-reminder>") {
		_, text, _ = strings.Cut(text, "</system-reminder>")
	}
	text, _, _ = strings.Cut(text, "\nIf you need specific details from before compaction")
	return text
}

func (t *turn) utterances() (all []mcp.Utterance) {
	if t.opening.Part != "" {
		all = append(all, t.opening)
	}
	if strings.TrimSpace(t.reply) != "" {
		all = append(all, mcp.Utterance{Part: mcp.Reply, ID: t.opening.ID, Time: t.replied, Text: t.reply})
	}
	return all
}

// maxLineBytes has room for a prompt with images. A longer line ends the reading.
const maxLineBytes = 256 << 20

// turns yields those that start at or after an offset. It passes over lines that
// it cannot read, and does not decode tools' calls and results, which are most of
// a transcript and are never sent.
func turns(ctx context.Context, transcript *os.File, offset int64) iter.Seq2[turn, error] {
	return func(yield func(turn, error) bool) {
		lines := bufio.NewScanner(io.NewSectionReader(transcript, offset, 1<<62))
		lines.Buffer(make([]byte, 256<<10), maxLineBytes)
		var start int64
		lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			advance, line, err := bufio.ScanLines(data, atEOF)
			start, offset = offset, offset+int64(advance)
			return advance, line, err
		})
		var t turn
		for lines.Scan() && ctx.Err() == nil {
			// Inside a string, a quotation mark would have a backslash before it.
			line, e := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")), entry{}
			if bytes.Contains(line, []byte(`"tool_use_id"`)) || bytes.Contains(line, []byte(`"tool_use"`)) {
				t.reply = ""
			} else if !bytes.Contains(line, []byte(`"uuid"`)) || json.Unmarshal(line, &e, lenient) != nil || e.ID == "" || e.Sidechain || e.APIError {
				continue
			} else if e.Type == "assistant" {
				t.reply, t.replied = strings.TrimSpace(t.reply+"\n"+strings.Join(e.Message.Content, "\n")), e.Time
			} else if e.Type == "user" {
				if t.opening.ID != "" && !yield(t, nil) {
					return
				}
				t = newTurn(e, start)
			}
		}
		t.open = true
		if err := errors.Join(lines.Err(), ctx.Err()); err != nil || t.opening.ID != "" {
			yield(t, err)
		}
	}
}

// lastPrompts joins the person's last three prompts, latest first.
func lastPrompts(ctx context.Context, transcript string) (string, error) {
	file, err := os.Open(transcript)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	var prompts []string
	// They are nearly always close to its end.
	for back := int64(1 << 20); len(prompts) == 0 && err == nil; back *= 8 {
		for t, failure := range turns(ctx, file, max(info.Size()-back, 0)) {
			if err = failure; t.opening.Part == mcp.Prompt {
				prompts = append([]string{t.opening.Text}, prompts[:min(len(prompts), 2)]...)
			}
		}
		if back >= info.Size() {
			break
		}
	}
	return strings.Join(prompts, "\n"), err
}
