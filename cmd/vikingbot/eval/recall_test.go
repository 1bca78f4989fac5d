package eval_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"vikingbot/cmd/vikingbot/eval"
	"vikingbot/cmd/vikingbot/history"
)

const messages = `{"id":1,"room":"a","speaker_id":"maya","time":"2027-01-01T09:00:00Z","text":"The demo is on Friday.\nBring slides."}
{"id":2,"room":"a","speaker_id":"chris","time":"2027-01-01T09:01:00Z","text":"Yeah."}
{"id":3,"room":"a","speaker_id":"chris","time":"2027-01-02T09:00:00Z","text":"Northwind signed."}
{"id":4,"room":"a","speaker_id":"maya","time":"2027-01-02T09:01:00Z","text":"Yeah."}
{"id":5,"room":"b","speaker_id":"alex","time":"2027-01-02T09:00:00Z","text":"Northwind signed."}
{"id":6,"room":"cafe\u0301","speaker_id":"alex","time":"2027-01-02T09:00:00Z","text":"Here."}
`

func load(t *testing.T, questions string) (*eval.Set, error) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "set.messages.jsonl"), []byte(messages), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "set.questions.jsonl"), []byte(questions), 0o600))
	return eval.Load(filepath.Join(dir, "set.messages.jsonl"), "", time.UTC)
}

func TestRecallScoresWholeAndTellingEvidence(t *testing.T) {
	set, err := load(t, `{"room":"a","question":"When is the demo?","evidence":[1,2],"category":"one"}
{"room":"a","question":"When is the demo?","evidence":["1","3"],"category":2}
{"room":"a","question":"zebras","evidence":[3]}
{"room":"a","question":"Who agreed?","evidence":[4],"category":"one"}`)
	must(t, err)
	a := open(t, t.TempDir())
	must(t, history.StoreAll(t.Context(), a, set.Messages))
	report, err := eval.Recall(t.Context(), a, set, 4000)
	must(t, err)
	chars := float64(len("## a, Fri 2027-01-01\n09:00 maya: The demo is on Friday.\n  Bring slides.\n09:01 chris: Yeah."))
	want := []eval.Score{{Category: "2", Questions: 1, Recall: 50, Chars: chars}, {Category: "one", Questions: 1, Recall: 100, AllFound: 100, Chars: chars}}
	if !reflect.DeepEqual(report.Categories, want) || report.Questions != 3 || report.Recall != 50 || report.Unscored != 1 {
		t.Errorf("got %+v", report)
	}
	if table := strings.Join(strings.Fields(report.Table()), " "); !strings.Contains(table, "all 3 50.0 33.3") {
		t.Errorf("the table is %q", table)
	}
	// Within this budget the first message is only an excerpt.
	if report, err = eval.Recall(t.Context(), a, set, 47); err != nil || report.Recall != 0 {
		t.Errorf("got %+v and %v", report, err)
	}
}

func TestAQuestionFindsItsRoomHoweverItsAccentsAreEncoded(t *testing.T) {
	if _, err := load(t, `{"room":"cafe\u0301","question":"Where?","evidence":[6]}`); err != nil {
		t.Error(err)
	}
}

func TestBadSetNamesTheLineAndCause(t *testing.T) {
	for question, want := range map[string]string{
		`{"room":"c","question":"Why?","evidence":[1]}`: `line 2: the messages have no room "c"`,
		`{"room":"a","question":"Why?","evidence":[5]}`: `line 2: room "a" has no message "5"`,
		`{"room":"a","question":"Why?"}`:                `line 2: "evidence" is missing`,
		`{"room":"a",`:                                  `line 2: bad JSON`,
	} {
		if _, err := load(t, "\n"+question); err == nil || !strings.Contains(err.Error(), "set.questions.jsonl: "+want) {
			t.Errorf("%s gave %v, want %s", question, err, want)
		}
	}
	if _, err := eval.Load("history.jsonl", "", time.UTC); err == nil || !strings.Contains(err.Error(), "file of questions") {
		t.Errorf("a lone file of another name gave %v", err)
	}
}
