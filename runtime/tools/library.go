package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"vikingbot/identity"
	"vikingbot/memoryclient"
)

const (
	// maxListed bounds the lines of a listing, and maxRead the files of one read.
	maxListed, maxRead = 100, 10
	linesPerRead       = 150
	// charsPerRead keeps a read, and so its word on where to go on, within a
	// result's limit. A line longer than charsPerLine counts as several.
	charsPerRead, charsPerLine = 8000, 700
)

var errMemoryDown = errors.New("memory cannot be read just now")

// Browse returns the tools that read a library as files.
func Browse(library memoryclient.Library) []Tool {
	b := browser{library}
	return []Tool{
		New("openviking_list", "List a folder of memories and documents.", Reads, `{"uri":{"type":"string"},"recursive":{"type":"boolean"}}`, b.list),
		New("openviking_multi_read", "Read memories with their evidence, or documents by line.", Reads,
			`{"uris":{"type":"array","items":{"type":"string"}},"offset":{"type":"integer"},"limit":{"type":"integer"},"overview":{"type":"boolean"}}`, b.read, "uris"),
		New("openviking_grep", "Find lines of memories and documents by regular expression.", Reads,
			`{"pattern":{"type":"string"},"uri":{"type":"string"},"case_insensitive":{"type":"boolean"}}`, b.grep, "pattern"),
		New("openviking_glob", "Find memories and documents by name, such as **/*budget*.", Reads, `{"pattern":{"type":"string"},"uri":{"type":"string"}}`, b.glob, "pattern"),
		New("openviking_forget", "Delete one memory or document, when the speaker asks for that.", Acts, `{"uri":{"type":"string"}}`, b.forget, "uri"),
	}
}

type browser struct{ library memoryclient.Library }

func (b browser) tree(ctx context.Context, turn identity.Turn) (memoryclient.Tree, error) {
	tree, err := b.library.Tree(ctx, turn)
	if err != nil {
		return tree, errMemoryDown
	}
	return tree, nil
}

// A listing collects lines, and the memories that they show.
type listing struct {
	lines    []string
	memories []identity.Memory
	chars    int
	more     int
}

func (l *listing) full() bool { return len(l.lines) == maxListed || l.chars > charsPerRead }

func (l *listing) add(line string, from ...identity.Memory) {
	if l.chars += utf8.RuneCountInString(line) + 1; l.full() {
		l.more++
	} else {
		l.lines, l.memories = append(l.lines, memoryclient.Indent(line)), append(l.memories, from...)
	}
}

func (l *listing) result() Result {
	if l.more > 0 {
		l.lines = append(l.lines, fmt.Sprintf("[cut: %d more]", l.more))
	}
	return Result{Text: cmp.Or(strings.Join(l.lines, "\n"), nothingFound), Memories: l.memories}
}

func (b browser) list(ctx context.Context, turn identity.Turn, _ Call, in struct {
	URI       string
	Recursive bool
}) (Result, error) {
	tree, err := b.tree(ctx, turn)
	var l listing
	for _, entry := range tree.List(in.URI, in.Recursive) {
		switch {
		case l.full():
			l.more++
		case entry.IsFolder():
			l.add(entry.URI + " " + entry.Abstract())
		default:
			l.add(entry.URI+" "+entry.Abstract(), entry.Files[0].Memories...)
		}
	}
	return l.result(), err
}

func (b browser) read(ctx context.Context, turn identity.Turn, call Call, in struct {
	URIs          []string
	Offset, Limit int
	Overview      bool
}) (result Result, err error) {
	tree, err := b.tree(ctx, turn)
	if err != nil {
		return result, err
	} else if len(in.URIs) == 0 || len(in.URIs) > maxRead {
		return result, fmt.Errorf("give from 1 to %d URIs", maxRead)
	}
	layer := memoryclient.Full
	if in.Overview {
		layer = memoryclient.Overview
	}
	var texts []string
	for _, uri := range in.URIs {
		file, ok := tree.File(uri)
		if !ok {
			texts = append(texts, fmt.Sprintf("There is no file %q.", uri))
			continue
		}
		reading, err := memoryclient.Read(ctx, b.library, call.Transcript, file, layer)
		if err != nil {
			return Result{}, errMemoryDown
		}
		lines := wrap(reading.Text, "  ")
		from := min(max(in.Offset, 0), len(lines))
		to, most := from, cmp.Or(max(in.Limit, 0), linesPerRead)
		for left := charsPerRead / len(in.URIs); to < len(lines) && to-from < most; to++ {
			if left -= utf8.RuneCountInString(lines[to]) + 1; left < 0 {
				break
			}
		}
		if texts = append(texts, lines[from:to]...); to < len(lines) {
			texts = append(texts, fmt.Sprintf("[cut: go on from offset %d of %d]", to, len(lines)))
		}
		result.Given, result.Memories = append(result.Given, reading.Messages...), append(result.Memories, reading.Memories...)
	}
	result.Text = strings.Join(texts, "\n")
	return result, nil
}

// wrap splits text into lines, and long ones further. indent opens each that
// continues another, and is not counted.
func wrap(text, indent string) (lines []string) {
	for line := range strings.SplitSeq(text, "\n") {
		rest, indented := strings.CutPrefix(line, indent)
		if len(rest) <= charsPerLine {
			lines = append(lines, line)
			continue
		}
		for piece := range slices.Chunk([]rune(rest), charsPerLine) {
			if line = string(piece); indented {
				line = indent + line
			}
			lines, indented = append(lines, line), true
		}
	}
	return lines
}

func (b browser) grep(ctx context.Context, turn identity.Turn, _ Call, in struct {
	Pattern, URI string
	AnyCase      bool `json:"case_insensitive"`
}) (Result, error) {
	tree, err := b.tree(ctx, turn)
	if err != nil {
		return Result{}, err
	}
	hits, err := memoryclient.Grep(ctx, tree.Under(in.URI), in.Pattern, in.AnyCase)
	if err != nil {
		return Result{}, err
	}
	var l listing
	for hit := range hits {
		if l.full() {
			l.more++
			continue
		}
		// Its place is counted as a read would.
		line, offset := hit.Lines[hit.Line], 0
		for _, earlier := range hit.Lines[:hit.Line] {
			offset += max((utf8.RuneCountInString(earlier)+charsPerLine-1)/charsPerLine, 1)
		}
		pieces := wrap(line, "")
		i := min(utf8.RuneCountInString(line[:hit.Column])/charsPerLine, len(pieces)-1)
		l.add(fmt.Sprintf("%s:%d: %s", memoryclient.Address(hit.Memory), offset+i, pieces[i]), hit.Memory)
	}
	return l.result(), ctx.Err()
}

func (b browser) glob(ctx context.Context, turn identity.Turn, _ Call, in struct{ Pattern, URI string }) (Result, error) {
	tree, err := b.tree(ctx, turn)
	if err != nil {
		return Result{}, err
	}
	files, err := tree.Glob(in.URI, in.Pattern)
	var l listing
	for _, file := range files {
		l.add(file.URI, file.Memories...)
	}
	return l.result(), err
}

func (b browser) forget(ctx context.Context, turn identity.Turn, _ Call, in struct{ URI string }) (Result, error) {
	tree, err := b.tree(ctx, turn)
	file, ok := tree.File(in.URI)
	if err != nil || !ok {
		return Result{}, cmp.Or(err, errors.New("there is no such file"))
	}
	forgotten, _, err := memoryclient.ForgetFiles(ctx, b.library, turn, file)
	if errors.Is(err, memoryclient.ErrNotYours) {
		return Result{}, err
	} else if err != nil {
		return Result{}, errors.New("memory cannot be changed just now")
	}
	return Result{Text: fmt.Sprintf("Forgot %d of the file's %d memories. Any messages that they came from remain.", forgotten, len(file.Memories))}, nil
}
