package engage

import (
	"hash/fnv"
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Whom a message is for shows at its ends, so only so many bytes are read.
const headBytes, tailBytes = 240, 100

// A word is a run of letters and digits in lower case, or one Chinese character.
type word struct {
	text string
	// cues are those of every phrase that the word is part of.
	cues cue
	// at is set after an "@", and pause before punctuation or the end.
	at, pause bool
	han       bool
}

// topical reports whether the word says something of the subject.
func (w word) topical() bool { return w.cues == 0 && (w.han || len(w.text) > 1) }

// A text is a message's words, and the cues that hold for it as a whole.
type text struct {
	words []word
	cues  cue
}

// read splits a message into words, which it appends to buffer, and marks them.
func read(buffer []word, message string) text {
	if len(message) > headBytes+tailBytes {
		message = message[:headBytes] + "\n" + message[len(message)-tailBytes:]
	}
	t := marked(buffer, message)
	if first := strings.TrimSpace(message); len(first) > 1 && first[0] == '!' && unicode.IsLetter(rune(first[1])) {
		t.cues |= command
	}
	if len(t.words) == 0 && strings.ContainsAny(message, "👍👌🙏✅") {
		t.cues |= thanks
	}
	return t
}

// marked is split, with each word's cues.
func marked(buffer []word, message string) text {
	t := split(buffer, message)
	mark(t.words)
	return t
}

// fold is a text in lower case, without apostrophes.
func fold(message string) string {
	var buffer [headBytes + tailBytes + 1]byte
	folded := buffer[:0]
	for _, r := range message {
		switch {
		case r == '\'', r == '’':
		case 'A' <= r && r <= 'Z':
			folded = append(folded, byte(r)+'a'-'A')
		case r < utf8.RuneSelf:
			folded = append(folded, byte(r))
		case commonHan(r):
			folded = utf8.AppendRune(folded, r)
		default:
			folded = utf8.AppendRune(folded, unicode.ToLower(r))
		}
	}
	if string(folded) == message {
		return message
	}
	return string(folded)
}

// commonHan spares most Chinese characters a search of Unicode's tables.
func commonHan(r rune) bool { return 0x4e00 <= r && r <= 0x9fff }

// split appends a message's words to words, without marking them.
func split(words []word, message string) (t text) {
	message = fold(message)
	start, at := -1, false
	end := func(i int) {
		if start >= 0 {
			words, start, at = append(words, word{text: message[start:i], at: at}), -1, false
		}
	}
	for i, r := range message {
		switch {
		case r == ' ':
			end(i)
			at = false
		case commonHan(r) || r >= 0x3400 && unicode.Is(unicode.Han, r):
			end(i)
			words, at = append(words, word{text: message[i : i+utf8.RuneLen(r)], at: at, han: true}), false
		case 'a' <= r && r <= 'z' || unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' && start >= 0 && i+1 < len(message) && unicode.IsDigit(rune(message[i+1])):
			if start < 0 {
				start = i
			}
		default:
			inWord := start >= 0
			end(i)
			at = r == '@' && !inWord
			// Punctuation inside a link or a path means nothing.
			tight := inWord && i+1 < len(message) && 'a' <= message[i+1] && message[i+1] <= 'z'
			if r == '？' || r == '?' && !tight {
				t.cues |= question
			}
			if len(words) > 0 && strings.ContainsRune(",:;.!?\n>|，：；。！？、～—…", r) && (r != '.' || !tight) {
				words[len(words)-1].pause = true
			}
		}
	}
	end(len(message))
	if len(words) > 0 {
		words[len(words)-1].pause = true
	}
	t.words = words
	return t
}

// start is the place of the first word after any greeting and the bot's name.
func (t *text) start() (i int) {
	for i < len(t.words) && t.words[i].cues&(filler|thanks|namesBot) != 0 {
		i++
	}
	return i
}

// only reports whether some word has the cue c, and all others one of rest.
func (t *text) only(c, rest cue) (found bool) {
	for _, w := range t.words {
		if w.cues&(c|rest) == 0 {
			return false
		}
		found = found || w.cues&c != 0
	}
	return found
}

// summary is the cues of the message as a whole, its subject, and what it asks of that.
func (t *text) summary() (cues cue, topics, asks sketch) {
	for _, w := range t.words {
		if cues |= w.cues; w.topical() {
			topics.add(w.text)
		} else if w.cues&(particular|tellsTime) != 0 || w.cues == 0 {
			asks.add(strings.TrimSuffix(w.text, "s"))
		}
	}
	cues = cues&^(thanks|hush|responds|leans|request) | t.cues
	if i := t.start(); i < len(t.words) {
		cues |= t.words[i].cues & (leans | request | responds)
	}
	if len(t.words) > 0 {
		cues |= t.words[0].cues & responds
	}
	if cues&question == 0 && t.only(thanks, filler|padding|namesBot) {
		cues |= thanks
	}
	return cues, topics, asks
}

// A sketch is a set of words, a bit for each, so that two rarely share one.
type sketch [4]uint64

func (s *sketch) add(word string) {
	hash := fnv.New32a()
	hash.Write([]byte(word))
	bit := uint8(hash.Sum32() >> 8)
	s[bit/64] |= 1 << (bit % 64)
}

// digest is equal for equal sets, and hardly ever for others.
func (s *sketch) digest() (sum uint64) {
	for _, part := range s {
		sum = bits.RotateLeft64((sum^part)*0x9e3779b97f4a7c15, 31)
	}
	return sum
}

func (s *sketch) len() int { return s.shared(s) }

func (s *sketch) shared(other *sketch) (n int) {
	for i := range s {
		n += bits.OnesCount64(s[i] & other[i])
	}
	return n
}
