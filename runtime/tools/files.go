package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/internal/document"
	"vikingbot/runtime/llm"
	"vikingbot/sandbox"
)

const (
	// filePageChars is how much of a file or folder one call shows.
	filePageChars = 9500
	// fileLineChars is the length at which a line counts as two, so that an
	// offset can reach any part of a file.
	fileLineChars = 2000
)

// Files returns read_file, list_dir, write_file and edit_file. The last two are Topical.
func Files(box *sandbox.Sandbox) []Tool {
	f := fileTools{box}
	return []Tool{
		New("read_file", "Read a workspace file: text, PDF, docx or image.", Reads,
			`{"path":{"type":"string"},"offset":{"type":"integer","description":"First line, from 1"},"limit":{"type":"integer"}}`, f.read, "path"),
		New("list_dir", "List a workspace folder.", Reads, `{"path":{"type":"string"}}`, f.list),
		fileWriter{New("write_file", "Create or replace a workspace file.", Acts,
			`{"path":{"type":"string"},"content":{"type":"string"}}`, f.write, "path", "content")},
		fileWriter{New("edit_file", "Replace old_text, which must occur once, in a workspace file.", Acts,
			`{"path":{"type":"string"},"old_text":{"type":"string"},"new_text":{"type":"string"}}`, f.edit, "path", "old_text", "new_text")},
	}
}

type fileTools struct{ box *sandbox.Sandbox }

type fileArguments struct {
	Path          string
	Offset, Limit int
	Content       string
	OldText       string `json:"old_text"`
	NewText       string `json:"new_text"`
}

type fileWriter struct{ Tool }

// Topic is the file's name and the start of what would be written.
func (fileWriter) Topic(call Call) string {
	var in fileArguments
	if json.Unmarshal(call.Arguments, &in) != nil || in.Path == "" {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("%s %.200s", in.Path, cmp.Or(in.Content, in.NewText)))
}

func (f fileTools) read(ctx context.Context, turn identity.Turn, _ Call, in fileArguments) (Result, error) {
	workspace := f.box.Workspace(turn)
	data, err := workspace.ReadFile(in.Path)
	if err != nil {
		return Result{}, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return Result{Text: "The file is empty."}, nil
	}
	if kind := http.DetectContentType(data); slices.Contains(llm.ImageTypes, kind) {
		if len(data) > MaxImageBytes {
			return Result{}, fmt.Errorf("%q: an image over %.2f MB cannot be shown", in.Path, MaxImageBytes/1e6)
		}
		return Result{Text: "The image is attached.", Images: []llm.Image{{Type: kind, Data: data}}}, nil
	}
	first := min(max(in.Offset, 1), sandbox.MaxFileBytes)
	// Given no name, HTML is left as it is written, which is what an edit must match.
	text, _, err := document.Text(ctx, "", "", data, min(first, sandbox.MaxFileBytes/fileLineChars+1)*fileLineChars+filePageChars)
	if err != nil {
		return Result{}, fmt.Errorf("%q: %w", in.Path, err)
	}
	result := Result{Text: filePage(text, first, in.Limit)}
	name, _ := workspace.Clean(in.Path)
	if skill, _ := path.Match("skills/*/SKILL.md", name); skill && first == 1 {
		result.Topic = path.Base(path.Dir(name))
	}
	return result, nil
}

// filePage returns the lines from first on that fit, at most limit if that is positive.
func filePage(text string, first, limit int) string {
	var page strings.Builder
	number, chars := 0, 0
	for text != "" {
		end, length := 0, 0
		for ; end < len(text) && length < fileLineChars && (end == 0 || text[end-1] != '\n'); length++ {
			_, size := utf8.DecodeRuneInString(text[end:])
			end += size
		}
		if number++; number >= first {
			if chars += length; chars > filePageChars || limit > 0 && number-first == limit {
				return fmt.Sprintf("%s\n[continues at offset %d]", page.String(), number)
			}
			page.WriteString(text[:end])
		}
		text = text[end:]
	}
	return cmp.Or(page.String(), fmt.Sprintf("The file ends at line %d.", number))
}

func (f fileTools) list(_ context.Context, turn identity.Turn, _ Call, in fileArguments) (Result, error) {
	entries, err := f.box.Workspace(turn).ReadDir(in.Path)
	if err != nil {
		return Result{}, err
	}
	var page strings.Builder
	for i, entry := range entries {
		if page.Len() > filePageChars {
			fmt.Fprintf(&page, "[and %d more]", len(entries)-i)
			break
		}
		switch mode := entry.Mode(); {
		case mode.IsDir():
			fmt.Fprintf(&page, "%s/\n", entry.Name())
		case mode.IsRegular():
			fmt.Fprintf(&page, "%s (%d bytes)\n", entry.Name(), entry.Size())
		case mode&fs.ModeSymlink != 0:
			fmt.Fprintf(&page, "%s (link)\n", entry.Name())
		default:
			fmt.Fprintf(&page, "%s (special)\n", entry.Name())
		}
	}
	return Result{Text: cmp.Or(strings.ToValidUTF8(page.String(), "\uFFFD"), "The folder is empty.")}, nil
}

func (f fileTools) write(_ context.Context, turn identity.Turn, _ Call, in fileArguments) (Result, error) {
	if err := f.box.Workspace(turn).WriteFile(in.Path, []byte(in.Content)); err != nil {
		return Result{}, err
	}
	return Result{Text: fmt.Sprintf("Wrote %d bytes.", len(in.Content))}, nil
}

func (f fileTools) edit(_ context.Context, turn identity.Turn, _ Call, in fileArguments) (Result, error) {
	if err := f.box.Workspace(turn).EditFile(in.Path, func(data []byte) ([]byte, error) {
		text, old, replacement := string(data), in.OldText, in.NewText
		// A model writes \n, whatever the file's lines end with.
		if lines := strings.Count(text, "\n"); lines > 0 && lines == strings.Count(text, "\r\n") {
			windows := strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")
			old, replacement = windows.Replace(old), windows.Replace(replacement)
		}
		switch at := strings.Index(text, old); {
		case !utf8.Valid(data):
			return nil, errors.New("only UTF-8 text can be edited")
		case at < 0:
			return nil, errors.New("old_text is not in it; read it again")
		case at != strings.LastIndex(text, old):
			return nil, errors.New("old_text occurs more than once; include more of its surroundings")
		}
		return []byte(strings.Replace(text, old, replacement, 1)), nil
	}); err != nil {
		return Result{}, err
	}
	return Result{Text: "Edited."}, nil
}
