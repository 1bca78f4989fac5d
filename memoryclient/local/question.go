package local

import (
	"slices"
	"strings"
	"unicode/utf8"

	"vikingbot/memoryclient"
)

const (
	// maxQuestionBytes of a long message are searched for: half from each end.
	maxQuestionBytes = 2000
	// maxWords bounds each of a question's lists.
	maxWords = 64
)

// A question is a query as the index reads it.
type question struct {
	keywords []keyword
	// terms are those of the keywords that say what is asked about.
	terms []term
	pairs []pair
	// names are the words that may be a speaker's name.
	names  []term
	period period
	// broad is set for one about a whole discussion, and not about one fact.
	broad bool
	// when is set for one that asks for a time.
	when bool
}

// A keyword is something to search for.
type keyword struct {
	// terms holds a word's one term, or that of each speaker who bears a name.
	terms []term
	// spelling is the word as a name would have it.
	spelling term
	weight   float64
	// framing is set for a word that says nothing of what is asked about.
	framing bool
	// speakers is set if terms are speakers' own.
	speakers bool
	// found is where a search keeps its postings.
	found int
}

func (a *analyzer) question(q memoryclient.Query) (parsed question) {
	text := q.Text
	if half := maxQuestionBytes / 2; len(text) > maxQuestionBytes {
		text = strings.ToValidUTF8(text[len(text)-half:]+" "+text[:half], "")
	}
	parsed.period, text = findPeriod(text, q.Asked)
	parsed.names = names(text)
	asks := strings.ContainsAny(text, "?？")
	for word := range words(text) {
		asks = asks || asking[word]
		parsed.broad = parsed.broad || surveying[word]
		parsed.when = parsed.when || word == "when" || word == "时候"
		t := a.read(word).term
		k := keyword{terms: []term{t}, spelling: spelling(word), weight: 1, framing: framing[word]}
		known := slices.ContainsFunc(parsed.keywords, func(other keyword) bool { return other.terms[0] == t })
		if common[word] || known || parsed.period.named() && (vague[word] || k.framing) || len(parsed.keywords) == maxWords {
			continue
		}
		if k.framing {
			k.weight = framingShare
		} else {
			parsed.terms = append(parsed.terms, t)
		}
		parsed.keywords = append(parsed.keywords, k)
	}
	parsed.broad = parsed.broad || !asks
	_, parsed.pairs = a.analyze(nil, nil, text)
	parsed.pairs = parsed.pairs[:min(len(parsed.pairs), maxWords)]
	slices.Sort(parsed.pairs)
	parsed.pairs = slices.Compact(parsed.pairs)
	return parsed
}

// names are the spellings of the words in text that could name someone.
func names(text string) (found []term) {
	for word := range words(text) {
		if name := spelling(word); !common[word] && utf8.RuneCountInString(word) > 1 && !slices.Contains(found, name) && len(found) < maxWords {
			found = append(found, name)
		}
	}
	return found
}

// spelling is a word's hash without stemming, which would take "design" for
// someone called Designer.
func spelling(word string) term { return hash(unaccented(word)) }
