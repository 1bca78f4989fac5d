package email

import (
	"slices"
	"strings"

	"vikingbot/identity"
	"vikingbot/internal/lazy"
)

// How the common mail programs mark text that is not the sender's, in the
// languages that we know. Asterisks and brackets come from HTML.
var (
	forwardLine = lazy.Regexp(`(?i)^(-{2,} ?(forwarded message|weitergeleitete nachricht|message transféré|mensaje reenviado|转发的?邮件\p{Han}*) ?-{2,}|` +
		`(begin forwarded message|anfang der weitergeleiteten nachricht|下面是被转发的邮件) ?[:：])$`)
	originalLine = lazy.Regexp(`(?i)^-{2,} ?(original( message)?|ursprüngliche nachricht|message d'origine|mensaje original|原始邮件|回复的原邮件) ?-{2,}$`)
	fieldLine    = lazy.Regexp(`(?i)^\**(?:(from|von|de|发件人|寄件者)|(sent|date|gesendet|datum|envoyé|enviado(?: el)?|fecha|发送时间|发送日期|日期|时间)|` +
		`(subject|betreff|objet|asunto|主题|主旨)|to|cc|reply-to|an|à|para|收件人|抄送|importance) ?\**[:：][* ]*(.*)$`)
	attributionLine = lazy.Regexp(`^(?:(?:On|Le|El) .*\d(?: ?[AP]M)?(?: \S*\d{4})?,? (.+?),? (?:wrote|a écrit|escribió)|Am .*\d schrieb (.+)|` +
		`(.+) 于 ?\d.*写道|在 ?\d.*\d[，, ]+(.+?) ?写道|(.+@.+) wrote) ?[:：]$`)
	deviceLine = lazy.Regexp(`^(Sent from my (iPhone|iPad|Galaxy|Android|BlackBerry|phone)|Sent from (Outlook|Mail|Yahoo Mail) for |Get \[?Outlook for |发自我的)`)
	ruleLine   = lazy.Regexp(`^(_{8,}|-{8,}|\* \* \*)$`)
)

const (
	// maxMarker is the longest line that can be one of the above.
	maxMarker = 400
	// maxSignature is the most lines after a bare "--" that pass for a signature.
	maxSignature = 8
)

// separate tells a writer's own words from those of others. In a reply, it
// drops the thread's history, and keeps only lines picked out for comment.
func separate(lines []string, isReply bool, depth int) (own string, quotes []identity.Quote) {
	var kept []string
	fenced := false
	for i := 0; i < len(lines); i++ {
		line := marker(lines[i])
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		}
		if fenced || line == "" && !isQuoted(lines[i]) {
			kept = append(kept, lines[i])
			continue
		}
		ruled := strings.HasPrefix(line, "--") // Most lines are spared the patterns.
		forwarded := (ruled || endsInColon(line)) && forwardLine().MatchString(line)
		if marked := forwarded || ruled && originalLine().MatchString(line); marked || startsHeader(lines[i:]) {
			if marked {
				i++
			}
			if forwarded || !isReply {
				quotes = append(quotes, quoteMail(lines[i:], depth)...)
			}
			break
		}
		author, start := attribution(lines[i:])
		end := i + start + countWhile(lines[i+start:], isQuoted)
		if end == i {
			kept = append(kept, lines[i])
			continue
		}
		if commented := start == 0 && slices.ContainsFunc(lines[end:], hasText); commented || !isReply {
			quotes = append(quotes, quote(author, "", unquote(lines[i+start:end]), depth)...)
		}
		i = end - 1
	}
	return strings.TrimSpace(strings.Join(unsigned(kept), "\n")), quotes
}

// marker is a line in the form that the patterns expect, or "" if it is too long.
func marker(line string) string {
	if len(line) > maxMarker {
		return ""
	}
	if !strings.Contains(line, "  ") && !strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' }) {
		return strings.TrimSpace(line)
	}
	return strings.Join(strings.Fields(line), " ")
}

func endsInColon(line string) bool {
	return strings.HasSuffix(line, ":") || strings.HasSuffix(line, "：")
}

func isQuoted(line string) bool { return strings.HasPrefix(line, ">") }
func hasText(line string) bool  { return strings.TrimSpace(line) != "" }
func isBlank(line string) bool  { return !hasText(line) }

func countWhile(lines []string, holds func(string) bool) (n int) {
	for n < len(lines) && holds(lines[n]) {
		n++
	}
	return n
}

func unquote(lines []string) []string {
	bare := make([]string, len(lines))
	for i, line := range lines {
		bare[i] = strings.TrimPrefix(strings.TrimPrefix(line, ">"), " ")
	}
	return bare
}

// attribution reads "On Monday, Maya wrote:", which may be wrapped once, and
// counts the lines up to the quotation. Without one it returns zero.
func attribution(lines []string) (author string, length int) {
	for n := 1; n <= 2 && n < len(lines) && !isQuoted(lines[n-1]); n++ {
		start := n + countWhile(lines[n:], isBlank)
		if start == len(lines) || !isQuoted(lines[start]) {
			continue
		}
		// Only what starts with its own word can be told from the line before it.
		if n == 2 && (!wrappedAttribution().MatchString(lines[0]) || wrappedAttribution().MatchString(lines[1])) {
			break
		}
		if match := attributionLine().FindStringSubmatch(marker(strings.Join(lines[:n], " "))); match != nil {
			return strings.Join(match[1:], ""), start
		}
	}
	return "", 0
}

var wrappedAttribution = lazy.Regexp(`^(On|Le|El|Am) .*\d{4}`)

// startsHeader reports whether lines start with a mail's header, as Outlook copies it.
func startsHeader(lines []string) bool {
	const longestLabel = len("***寄件者 ***：")
	first := marker(lines[0])
	if !strings.ContainsAny(first[:min(len(first), longestLabel)], ":：") {
		return false
	}
	if match := fieldLine().FindStringSubmatch(first); match == nil || match[1] == "" {
		return false
	}
	h := readHeader(lines)
	return h.dated && h.titled
}

// A copiedHeader is the header of a mail within another's text.
type copiedHeader struct {
	author, subject       string
	signed, dated, titled bool
	length                int
}

func readHeader(lines []string) (h copiedHeader) {
	for i, line := range lines[:min(len(lines), 30)] {
		match := fieldLine().FindStringSubmatch(marker(line))
		switch {
		case match == nil && isBlank(line) && h.dated && h.titled:
			return h
		case match == nil && (isBlank(line) || i > 0 && h.length == i && strings.Contains(line, "@")):
			if hasText(line) { // a list of recipients runs on
				h.length = i + 1
			}
			continue
		case match == nil, match[1] != "" && h.signed:
			return h
		case match[1] != "":
			h.author, h.signed = match[4], true
		case match[2] != "":
			h.dated = true
		case match[3] != "":
			h.subject, h.titled = match[4], true
		}
		h.length = i + 1
	}
	return h
}

// quoteMail quotes a mail that was copied in with its header.
func quoteMail(lines []string, depth int) []identity.Quote {
	lines = lines[countWhile(lines, isBlank):]
	if len(lines) > 0 && isQuoted(lines[0]) {
		lines = unquote(lines)
	}
	h := readHeader(lines)
	return quote(h.author, h.subject, lines[h.length:], depth)
}

// quote attributes lines to author, and what they quote in turn to its own.
func quote(author, subject string, lines []string, depth int) []identity.Quote {
	var text string
	var inner []identity.Quote
	if depth < maxDepth {
		text, inner = separate(lines, false, depth+1)
	} else {
		author, text = "", strings.Join(lines, "\n")
	}
	if subject = oneLine(subject); subject != "" {
		text = "Subject: " + subject + "\n\n" + text
	}
	if name, _, found := strings.Cut(author, "<"); found && hasText(name) {
		author = name
	}
	outer := identity.Quote{Author: oneLine(strings.Trim(author, `"“”*<> `)), Text: strings.TrimSpace(text)}
	return append([]identity.Quote{outer}, inner...)
}

// unsigned drops a signature, and the rule that stood above the history.
func unsigned(lines []string) []string {
	for len(lines) > 0 {
		last := marker(lines[len(lines)-1])
		if hasText(lines[len(lines)-1]) && !ruleLine().MatchString(last) && !deviceLine().MatchString(last) {
			break
		}
		lines = lines[:len(lines)-1]
	}
	after := 0
	for i, line := range slices.Backward(lines) {
		if strings.HasPrefix(line, "```") {
			break
		}
		if line == "-- " || marker(line) == "--" && after <= maxSignature {
			return lines[:i]
		}
		if hasText(line) {
			after++
		}
	}
	return lines
}
