package email

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/identity"
)

const (
	isHTML  = "Content-Type: text/html; charset=utf-8"
	isMixed = "Content-Type: multipart/mixed; boundary=b"
)

var (
	startsThread = []string{"References:", "Subject: Demo date"}
	fromChris    = []identity.Quote{{Author: "Chris", Text: "Subject: Blocker\n\nThe build is red."}}
)

var contentTests = []struct {
	name   string
	raw    []byte
	text   string
	quotes []identity.Quote
	files  []identity.File
}{
	{name: "GBK", raw: mailOf("\xbb\xe1\xd2\xe9", "Content-Type: text/plain; charset=gb2312"), text: "会议"},
	{name: "ISO-2022-JP", raw: mailOf("\x1b$B2q5D\x1b(B", "Content-Type: text/plain; charset=ISO-2022-JP"), text: "会議"},
	{name: "Windows calling itself Latin-1", text: "“café”",
		raw: mailOf("=93caf=E9=\n=94", "Content-Type: text/plain; charset=ISO-8859-1", "Content-Transfer-Encoding: quoted-printable")},
	{name: "unknown charset", raw: mailOf("caf\xe9\x00", "Content-Type: text/plain; charset=x-unknown", "From: =?x-unknown?q?M?= <maya@example.com>"), text: "caf\ufffd"},
	{name: "malformed type", raw: mailOf("Hello", "Content-Type: text/plain; charset"), text: "Hello"},
	{name: "byte order mark", raw: mailOf("\ufeff/help"), text: "/help"},
	{name: "flowed", raw: mailOf("One long \nline.\n\nOn 2 Jan 2027, Chris wrote:\n> Old \n> words\n-- \nMaya", "Content-Type: text/plain; format=flowed"), text: "One long line."},

	{name: "subject starts a thread", raw: mailOf("It is Friday.", startsThread...), text: "Demo date\n\nIt is Friday."},
	{name: "subject alone", raw: mailOf("", startsThread...), text: "Demo date"},
	{name: "command", raw: mailOf("/help", startsThread...), text: "/help"},
	{name: "code", raw: mailOf("K7QM-29XD", startsThread...), text: "K7QM-29XD"},

	{name: "Gmail reply", text: "Friday.",
		raw: mailOf("Friday.\n\nOn Sat, Jan 2, 2027 at 9:00\u202fAM Chris <\nchris@example.com> wrote:\n\n> When?\n>\n> ---------- Forwarded message ---------\n")},
	{name: "own line above an attribution", text: "On 5 May 2027 we ship.",
		raw: mailOf("On 5 May 2027 we ship.\nOn 2 Jan 2027, at 09:00, Chris <chris@example.com> wrote:\n> When?")},
	{name: "Outlook reply", text: "Friday.",
		raw: mailOf("Friday.\n\nGet Outlook for iOS\n________________________________\nFrom: Chris\nSent: Saturday\nTo: Maya\nSubject: Plans\n\nWhen?")},
	{name: "Chinese reply", raw: mailOf("周五。\n\n------------------ 原始邮件 ------------------\n发件人: Chris\n\n什么时候？"), text: "周五。"},
	{name: "German reply", raw: mailOf("Freitag.\n\nAm 02.01.2027 um 09:00 schrieb Chris:\n> Wann?"), text: "Freitag."},
	{name: "inline reply", text: "Friday.\n\nOslo.", quotes: []identity.Quote{{Text: "Where?"}},
		raw: mailOf("On 2 Jan 2027, Chris wrote:\n> When?\nFriday.\n\n> Where?\nOslo.\n> Thanks")},
	{name: "signature", raw: mailOf("Friday.\n\n-- \nMaya\nHead of demos\n\nOn 2 Jan 2027, Chris wrote:\n> When?"), text: "Friday."},
	{name: "own words like a header", raw: mailOf("Book it.\nFrom: Oslo\nTo: Bergen\nDate: Friday"), text: "Book it.\nFrom: Oslo\nTo: Bergen\nDate: Friday"},
	{name: "code block", raw: mailOf("Why?\n```\n>>> 1/0\n--\n```"), text: "Why?\n```\n>>> 1/0\n--\n```"},

	{name: "Gmail forward", text: "See this.", quotes: fromChris, raw: mailOf("See this.\n\n---------- Forwarded message ---------\n" +
		"From: Chris <chris@example.com>\nDate: Saturday\nSubject: Blocker\nTo: Maya <maya@example.com>,\nAlex <alex@example.com>\n\n\nThe build is red.")},
	{name: "Apple forward", quotes: fromChris,
		raw: mailOf("Begin forwarded message:\n\n> From: Chris <chris@example.com>\n> Subject: Blocker\n> Date: Saturday\n> \n> The build is red.")},
	{name: "Outlook forward of a chain", text: "See this.", quotes: append(fromChris[:1:1], identity.Quote{Author: "Alex", Text: "Is it green?"}),
		raw: mailOf("See this.\n\nFrom: Chris <chris@example.com>\nSent: Saturday\nSubject: Blocker\n\nThe build is red.\n\n"+
			"On Fri, Jan 1, 2027 at 9:00 AM Alex <alex@example.com> wrote:\n> Is it green?", "Subject: FW: Blocker")},
	{name: "attached mail", text: "See this.", quotes: fromChris, raw: mailOf("--b\n\nSee this.\n--b\nContent-Type: message/rfc822\n\n"+
		"From: Chris <chris@example.com>\nSubject: Blocker\n\nThe build is red.\n--b--", isMixed)},

	{name: "HTML", text: "**Friday** if a < b & c\nsee [the plan](https://example.com/p) or https://example.com/q\n\nA | B\n\n1 | 2",
		raw: mailOf(`<title>t</title><div><b>Friday</b>&nbsp;if a &lt; b &amp; c<br>see <a href="https://example.com/p">the plan</a> or `+
			`<a href="https://example.com/q">https://example.com/q</a></div><table><tr><th>A<th>B<tr> <td>1</td> <td>2</table>`, isHTML)},
	{name: "hidden HTML", text: "One two three four.", raw: mailOf(`<style><!-- p.x, #y {display : none !important} @media print {.z {display:none}} --></style>`+
		`<span class=z>One</span> <span style="font-size:0"><i style="font-size:2em">x</i><span style="font-size:14px">two</span></span> `+
		`<span style="background:#000;color:#fff">three</span> four.<p class="x">x</p><p id=y>x</p><p hidden>x</p><!-- x --><script>x</script>`+
		`<p style="DISPLAY:/**/none">x</p><p style="visibility:hidden">x</p><p style="opacity:0">x</p><p style="font-size:1px">x</p>`+
		`<p style="color: rgb(255, 255, 255)">x</p><font color=white>x</font><p style="max-height:0;overflow:hidden">x</p>`+
		`<p style="position:absolute;left:-9999px">x</p><img alt="x" src="x"><a href="https://example.com/x" title="x"></a>`, isHTML)},
	{name: "Gmail HTML reply", text: "Friday.", raw: mailOf(`<div>Friday.</div><span>-- </span><br><div class="gmail_signature">Maya</div><div class="gmail_quote">`+
		`<div>On Sat, Jan 2, 2027 at 9:00 AM Chris &lt;<a href="mailto:c@example.com">c@example.com</a>&gt; wrote:<br></div><blockquote>When?<br>Soon?</blockquote></div>`, isHTML)},
	{name: "Outlook HTML forward", text: "See this.", quotes: fromChris, raw: mailOf(`<p>See this.</p><hr><div><b>From:</b> Chris &lt;chris@example.com&gt;<br>`+
		`<b>Sent:</b> Saturday<br><b>To:</b> Maya<br><b>Subject:</b> Blocker</div><p>The build is red.</p>`, isHTML, "Subject: Fw: Blocker")},
	{name: "HTML nested too deep", raw: mailOf(strings.Repeat("<div>", 600), isHTML), text: unreadableHTML},

	{name: "alternatives", text: "Plain", files: []identity.File{{Name: "a.png", Type: "image/png", Size: 3, Data: []byte("png")}},
		raw: mailOf("--a\n\nPlain\n--a\nContent-Type: multipart/related; boundary=b\n\n--b\n"+isHTML+"\n\nRich\n--b\n"+
			"Content-Type: image/png; name=\"../a.png\"\nContent-Transfer-Encoding: base64\n\ncG5n\n--b--\n--a--", "Content-Type: multipart/alternative; boundary=a")},
	{name: "empty plain alternative", raw: mailOf("--a\n\n \n--a\n"+isHTML+"\n\nRich\n--a--", "Content-Type: multipart/alternative; boundary=a"), text: "Rich"},
	{name: "damaged file", text: "Hello", files: []identity.File{{Name: "a.txt", Type: "text/plain"}},
		raw: mailOf("--b\n\nHello\n--b\nContent-Disposition: attachment; filename=a.txt\nContent-Transfer-Encoding: base64\n\n!!!!\n--b--", isMixed)},
	{name: "no closing boundary", raw: mailOf("--b\n\nHello\n", isMixed), text: "Hello"},
}

func TestContent(t *testing.T) {
	c := offline(t)
	for _, test := range contentTests {
		want := identity.Content{Text: test.text, Quotes: test.quotes, Files: test.files}
		if got := translated(t, c, test.raw).Content; !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %#v\nwant %#v", test.name, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	c := offline(t, func(s *configs.Email) { s.MaxBodyChars = 3 })
	raw := mailOf("--b\n\n会议改到周五\n--b\nContent-Type: video/mp4; name=film.mp4\n\n", isMixed)
	raw = append(append(raw, bytes.Repeat([]byte("x"), maxFile+1)...), "\r\n--b--"...)
	want := identity.Content{Text: "会议改 [the rest is cut off]", Files: []identity.File{{Name: "film.mp4", Type: "video/mp4", Size: maxFile + 1}}}
	if got := translated(t, c, raw).Content; !reflect.DeepEqual(got, want) {
		t.Errorf("got %.100v, want %v", got, want)
	}
	if files := translated(t, c, mailOf(strings.Repeat("--b\nContent-Type: image/png\n\nx\n", 1000), isMixed)).Files; len(files) != maxParts-1 {
		t.Errorf("%d files of 1000", len(files))
	}
}

// FuzzMail checks that whatever is heard is valid text, and is answered only to its room.
func FuzzMail(f *testing.F) {
	for _, test := range contentTests {
		f.Add(test.raw)
	}
	c := offline(f)
	f.Fuzz(func(t *testing.T, raw []byte) {
		l, err := c.open(raw, time.Now())
		if err != nil {
			return
		}
		events := c.translate(l)
		m := events[len(events)-1].(channels.Message)
		if text := m.Body() + m.From.Name + m.Room.Name + m.Room.Alias.ID + string(m.Key); !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			t.Errorf("invalid text: %q", text)
		}
		if m.Route == "" {
			return
		}
		var way route
		if err := json.Unmarshal([]byte(m.Route), &way); err != nil || way.room() != m.Room.Alias || way.People[0] != m.From.Alias.ID {
			t.Fatalf("route %s for room %s: %v", m.Route, m.Room.Alias, err)
		}
		header := c.replyHeader(way, "id@example.com")
		for fields := header.Fields(); fields.Next(); {
			if strings.ContainsAny(fields.Value(), "\r\n") {
				t.Errorf("%s holds a line break", fields.Key())
			}
		}
	})
}

func TestACommandIsToldFromItsSignOff(t *testing.T) {
	long := "/style answer in short sentences, and always put the conclusion at the"
	for text, want := range map[string][2]string{
		"/approve K7Q2":                 {"/approve K7Q2"},
		"/approve K7Q2 \nThanks,\nMaya": {"/approve K7Q2", "Thanks,\nMaya"},
		"`/deny K7Q2`\n\nMaya":          {"/deny K7Q2", "Maya"},
		long + "\nvery top\n\nMaya":     {long + " very top", "Maya"},
		"/etc/hosts is wrong\n\nMaya":   {"/etc/hosts is wrong\n\nMaya"},
		"Do not\n/approve K7Q2":         {"Do not\n/approve K7Q2"},
	} {
		c := isolateCommand(identity.Content{Text: text}, "Maya")
		got := [2]string{c.Text}
		for _, q := range c.Quotes {
			got[1] += q.Text
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

// BenchmarkThread reads the last of 5 or 50 mails, which quotes all before it.
func BenchmarkThread(b *testing.B) {
	const words = "The demo has moved again, since the build for the client is late."
	for _, program := range []struct {
		name, kind string
		answer     func(earlier string) string
	}{
		{"plain", "Content-Type: text/plain", func(earlier string) string {
			return strings.Repeat(words+"\n", 8) + "\nOn 2 Jan 2027, Chris wrote:\n> " + strings.ReplaceAll(earlier, "\n", "\n> ")
		}},
		{"gmail", isHTML, func(earlier string) string {
			return `<div dir="ltr">` + strings.Repeat("<div>"+words+"</div>", 8) + `</div><br><div class="gmail_quote"><div>On 2 Jan 2027, Chris wrote:<br></div>` +
				`<blockquote style="margin:0px 0px 0px 0.8ex;border-left:1px solid rgb(204,204,204);padding-left:1ex">` + earlier + "</blockquote></div>"
		}},
		{"outlook", isHTML, func(earlier string) string {
			return strings.Repeat(`<p class="MsoNormal"><span style="font-size:11.0pt;color:#1F497D">`+words+"<o:p></o:p></span></p>\n", 8) +
				"<div><p><b>From:</b> Chris<br><b>Sent:</b> Saturday<br><b>To:</b> Maya<br><b>Subject:</b> Plans</p></div>" + earlier
		}},
	} {
		for _, mails := range []int{5, 50} {
			c, body := offline(b), ""
			for range mails {
				body = program.answer(body)
			}
			raw := mailOf(body, program.kind)
			b.Run(fmt.Sprint(program.name, "/", mails), func(b *testing.B) {
				b.SetBytes(int64(len(raw)))
				for b.Loop() {
					if m := translated(b, c, raw); strings.Count(m.Body(), words) != 8 {
						b.Fatalf("the mail reads %q", m.Body())
					}
				}
			})
		}
	}
}
