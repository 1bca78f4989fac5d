package markup

import "strings"

// SplitQuotes parts the block quotes in someone's message from their own
// lines. Outside code blocks, a line that starts with mark is quoted, and one
// that starts with markToEnd, unless that is empty, quotes all that is left.
func SplitQuotes(text, mark, markToEnd string) (own string, quotes []string) {
	if !strings.Contains(text, mark) {
		return text, nil
	}
	var kept, quote strings.Builder
	endQuote := func() {
		if words := strings.TrimSpace(quote.String()); words != "" {
			quotes = append(quotes, words)
		}
		quote.Reset()
	}
	fenced, rest := false, text
	for line := range strings.Lines(text) {
		if all, ok := strings.CutPrefix(rest, markToEnd); ok && !fenced && markToEnd != "" {
			quote.WriteString(all)
			break
		}
		rest = rest[len(line):]
		if quoted, ok := strings.CutPrefix(line, mark); ok && !fenced {
			quote.WriteString(quoted)
			continue
		}
		endQuote()
		kept.WriteString(line)
		fenced = fenced != (strings.Count(line, "```")%2 == 1)
	}
	endQuote()
	return strings.TrimSpace(kept.String()), quotes
}
