// Package secret takes the credentials that it can recognise out of text.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mark stands where a credential was.
const Mark = "[secret]"

// A shape is a kind of credential. Its pattern's last group is the credential.
type shape struct {
	// cues are in lower case. A text that has none is not searched.
	cues    []string
	pattern *regexp.Regexp
	// likely, if set, tells a credential from code and prose that look like one.
	likely func(string) bool
}

const names = `(?:passw(?:or)?d|passphrase|pwd|secret|token|credentials?|(?:api|access|account|private|secret|signing|encryption|master)[-_ ]?key)`

var nameCues = []string{"pass", "pwd", "secret", "token", "credential", "key"}

var shapes = sync.OnceValue(func() []shape {
	return []shape{
		{[]string{"private key"}, regexp.MustCompile(`(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|$))`), nil},
		// The keys whose makers give them a prefix.
		{[]string{"vbk_", "sk-", "_live_", "_test_", "whsec_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "xapp-", "npm_", "pypi-", "hf_", "aiza", "ya29.", "sg.", "dop_v1_", "hvs."},
			regexp.MustCompile(`\b((?:vbk_|sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|npm_|pypi-|hf_|AIza|ya29\.|SG\.|dop_v1_|hvs\.)[\w.-]{19,}[\w-])`), random},
		{[]string{"akia", "asia"}, regexp.MustCompile(`\b((?:AKIA|ASIA)[A-Z0-9]{16})\b`), nil},
		// A JSON Web Token, and the tokens of Discord's and Telegram's bots.
		{[]string{"eyj"}, regexp.MustCompile(`\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`), nil},
		{[]string{".g"}, regexp.MustCompile(`\b([MNO][\w-]{22,27}\.G[\w-]{5}\.[\w-]{27,})`), nil},
		{[]string{":aa"}, regexp.MustCompile(`(\d{6,}:AA[\w-]{30,})`), nil},
		{[]string{"hooks"}, regexp.MustCompile(`(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})`), nil},
		// A password in a URL, a key in its query, and a header's.
		{[]string{"://"}, regexp.MustCompile(`://[^\s/:@]*:([^\s/]+)@`), literal},
		{[]string{"key=", "sig=", "signature="}, regexp.MustCompile(`(?i)[?&](?:key|sig|(?:x-\w+-)?signature)=([^\s&"']{16,})`), literal},
		{[]string{"bearer ", "basic "}, regexp.MustCompile(`(?i)\b(?:bearer|basic) +([\w.~+/=-]{12,})`), random},
		{[]string{"curl "}, regexp.MustCompile(`curl .*?(?:-u|--user) +["']?[^\s:]+:([^\s"']+)`), literal},
		// A value that is given to a name such as DB_PASSWORD, in settings, code, a flag or a sentence.
		{nameCues, regexp.MustCompile(`(?i)` + names + `["']?[ \t]*(?::=|=>|[:=])[ \t]*(?:"([^"\n]{4,})"|'([^'\n]{4,})')`), literal},
		{nameCues, regexp.MustCompile(`(?:PASSW(?:OR)?D|PASSPHRASE|_PASS|SECRET|TOKEN|_KEY|(?i:--passw(?:or)?d))=([^\s"';&]{4,})`), literal},
		{nameCues, regexp.MustCompile(`(?i)` + names + "(?:[\"']?[ \t]*[:=：]|\\b is\\b:?| )[ \t]*[\"'`]?([^\\s\"'`,;&]{6,})"), plausible},
	}
})

// literal is false for what only stands for a value: $NAME, ${NAME}, <name> or {{name}}.
func literal(value string) bool {
	return !strings.ContainsAny(value[:1], "$<{%") && !strings.HasPrefix(value, Mark) && strings.Trim(value, "*.x…") != ""
}

// random is false for words, however they are joined.
func random(value string) bool {
	const lower = "abcdefghijklmnopqrstuvwxyz"
	return strings.ContainsAny(value, "0123456789") || strings.ContainsAny(value, lower) && strings.ToLower(value[1:]) != value[1:] && len(value) >= 16
}

// plausible is true for letters and digits together that are no call, index or path.
func plausible(value string) bool {
	return literal(value) && strings.ContainsAny(value, "0123456789") && strings.ToLower(value) != strings.ToUpper(value) &&
		!strings.ContainsAny(value, "([") && !strings.ContainsAny(value[:1], "/.~") && !strings.Contains(value, "://")
}

// Redact replaces each credential in text by Mark, and each of known wherever it stands.
func Redact(text string, known ...string) string {
	for _, credential := range known {
		if credential != "" {
			text = strings.ReplaceAll(text, credential, Mark)
		}
	}
	lower := strings.ToLower(text)
	for _, s := range shapes() {
		if slices.ContainsFunc(s.cues, func(cue string) bool { return strings.Contains(lower, cue) }) {
			text = s.redact(text)
		}
	}
	return text
}

func (s shape) redact(text string) string {
	var b strings.Builder
	done := 0
	for _, at := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
		for at[len(at)-1] < 0 { // a group that took no part
			at = at[:len(at)-2]
		}
		if from, to := at[len(at)-2], at[len(at)-1]; s.likely == nil || s.likely(text[from:to]) {
			b.WriteString(text[done:from] + Mark)
			done = to
		}
	}
	return b.String() + text[done:]
}
