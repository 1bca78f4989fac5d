package markup

import (
	"strings"
	"unicode"
)

// line renders l, closing every style that it opens.
func (d *Dialect) line(l line) string { return d.styled(l, 0, len(l.text), 0) }

// styled renders l.text[from:to], which l.spans cover, inside the styles that are open.
func (d *Dialect) styled(l line, from, to int, open style) string {
	var out strings.Builder
	for spans := l.spans; len(spans) > 0; {
		next, n := longestRun(spans, open)
		start, end := max(spans[0].start, from), min(spans[n-1].end, to)
		switch {
		case start >= end:
		case next == 0:
			out.WriteString(apply(d.Escape, d.mute(l.text, start, end)))
		default:
			// Spaces stay outside, where Markdown's relatives need them.
			inside := strings.TrimLeftFunc(l.text[start:end], unicode.IsSpace)
			first := end - len(inside)
			last := first + len(strings.TrimRightFunc(inside, unicode.IsSpace))
			out.WriteString(l.text[start:first])
			if first < last {
				out.WriteString(d.wrapped(line{l.text, spans[:n]}, first, last, open, next))
			}
			out.WriteString(l.text[last:end])
		}
		spans = spans[n:]
	}
	return out.String()
}

// longestRun returns the unopened style of spans[0] that covers the most
// spans, or zero, and how many it covers. Code is always innermost.
func longestRun(spans []span, open style) (longest style, n int) {
	for s := bold; s < code; s <<= 1 {
		run := 0
		for run < len(spans) && spans[run].style&^open&s != 0 && (s != link || spans[run].url == spans[0].url) {
			run++
		}
		if run > n {
			longest, n = s, run
		}
	}
	if n == 0 {
		return spans[0].style & code, 1
	}
	return longest, n
}

// wrapped renders l.text[from:to] in one more style.
func (d *Dialect) wrapped(l line, from, to int, open, next style) string {
	if next == code {
		if d.Code == nil {
			return apply(d.Escape, d.mute(l.text, from, to))
		}
		return d.Code(d.muteCode(l.text, from, to))
	}
	inner := d.styled(l, from, to, open|next)
	switch next {
	case bold:
		return apply(d.Bold, inner)
	case italic:
		return apply(d.Italic, inner)
	case strike:
		return apply(d.Strike, inner)
	}
	label, url := l.text[from:to], l.spans[0].url
	live := d.Link != nil && (!d.WebLinksOnly || strings.EqualFold(url[:4], "http"))
	switch {
	case live && label == url:
		return d.Link("", url)
	case live:
		return d.Link(inner, url)
	case spells(label, url):
		return inner
	case d.WebLinksOnly:
		url = url[len("mailto:"):]
	}
	return inner + apply(d.Escape, " ("+d.mute(url, 0, len(url))+")")
}

func (d *Dialect) muteCode(text string, from, to int) string {
	if d.PingsInCode {
		return d.mute(text, from, to)
	}
	return text[from:to]
}
