package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"vikingbot/channels"
	"vikingbot/cmd/vikingbot/history"
	"vikingbot/configs"
	"vikingbot/runtime/llm"
)

// A Lane is what the bot has to answer from.
type Lane string

// The lanes.
const (
	// NoMemory has only the question.
	NoMemory Lane = "none"
	// WholeHistory has the room's whole transcript in its prompt.
	WholeHistory Lane = "history"
	// Recalling is the bot as it is.
	Recalling Lane = "recall"
)

// A Quiz is a set whose questions have reference answers.
type Quiz struct {
	Set
	// answers are by the question's line.
	answers map[int]string
}

// LoadQuiz is Load, for questions that each have an "answer".
func LoadQuiz(messages, questions string, config *configs.Config) (*Quiz, error) {
	set, err := Load(messages, questions, config.Location)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(questions, strings.TrimSuffix(messages, "messages.jsonl")+"questions.jsonl")
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	quiz := &Quiz{*set, map[int]string{}}
	for line, err := range history.Lines[struct{ Question, Answer history.Scalar }](file) {
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if quiz.answers[line.Number] = strings.TrimSpace(string(line.Value.Answer)); quiz.answers[line.Number] == "" || strings.TrimSpace(string(line.Value.Question)) == "" {
			return nil, fmt.Errorf(`%s: line %d: "question" or "answer" is missing`, name, line.Number)
		}
	}
	return quiz, nil
}

// QAOptions say how a quiz is run.
type QAOptions struct {
	Lanes []Lane
	// Limit, if positive, is the size of a sample, which Seed draws.
	Limit int
	Seed  uint64
	// Judge is another model of the first credential's server, or empty for the same.
	Judge string
	// Distil has the recall lane's history distilled first.
	Distil bool
	// Progress, if set, is told of each attempt as it ends.
	Progress func(done, of int)
}

// An exam is one run of a quiz.
type exam struct {
	*Quiz
	QAOptions
	config configs.Config
	judge  llm.Model
	log    *slog.Logger
}

// QA puts each question to the bot in each lane. Every turn runs in a temporary
// installation of its own, so nothing that it says or does reaches another.
// With an error, the report holds the attempts that had ended.
func QA(ctx context.Context, config configs.Config, quiz *Quiz, o QAOptions, log *slog.Logger) (QAReport, error) {
	if len(config.Model.Credentials) == 0 {
		return QAReport{}, errors.New("no model is configured; set one in the settings, or OPENAI_API_KEY or ANTHROPIC_API_KEY")
	} else if len(quiz.Questions) == 0 {
		return QAReport{}, errors.New("there is no question to ask")
	}
	// One model answers throughout, so that the figures are its own.
	config.Model.Credentials = config.Model.Credentials[:1:1]
	judge := config.Model
	judge.Credentials = slices.Clone(judge.Credentials)
	judge.Credentials[0].Model = cmp.Or(o.Judge, judge.Credentials[0].Model)
	e := exam{quiz, o, isolated(config), llm.New(judge, log), log}

	questions := sample(quiz.Questions, o.Limit, o.Seed)
	report := QAReport{Model: config.Model.Credentials[0].Model, Judge: judge.Credentials[0].Model, Questions: len(questions), Of: len(quiz.Questions), Seed: o.Seed}
	report.Controls, report.Misjudged = e.control(ctx, sample(questions, maxControls, o.Seed))
	var err error
	for len(questions) > 0 && err == nil {
		same := 1
		for same < len(questions) && questions[same].RoomName() == questions[0].RoomName() {
			same++
		}
		err = e.examine(ctx, questions[:same], &report)
		questions = questions[same:]
	}
	report.sumUp(o.Lanes)
	return report, err
}

// isolated is config without the tools that reach other machines, or limits that would skew a score.
func isolated(config configs.Config) configs.Config {
	config.Tools, config.Budget = configs.Tools{}, configs.Budget{}
	config.Memory.Recall, config.Memory.RetentionDays = true, 0
	if config.Mode == configs.Debug {
		config.Mode = configs.Normal
	}
	if config.Sandbox.Direct {
		config.Policy.Disabled = append(slices.Clip(config.Policy.Disabled), "exec")
	}
	return config
}

// sample returns questions room by room. A larger sample of one seed holds a smaller.
func sample(questions []Question, limit int, seed uint64) []Question {
	questions = slices.Clone(questions)
	if limit > 0 && limit < len(questions) {
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(questions), func(i, j int) { questions[i], questions[j] = questions[j], questions[i] })
		questions = questions[:limit]
	}
	slices.SortFunc(questions, func(a, b Question) int { return cmp.Or(cmp.Compare(a.RoomName(), b.RoomName()), a.Line-b.Line) })
	return questions
}

// examine asks the questions of one room.
func (e exam) examine(ctx context.Context, questions []Question, report *QAReport) error {
	messages := slices.DeleteFunc(slices.Clone(e.Messages), func(m channels.Message) bool { return m.Room.Alias.ID != questions[0].RoomName() })
	dir, err := os.MkdirTemp("", "vikingbot-eval")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	past, err := e.prepare(ctx, dir, messages, report)
	if err != nil {
		return fmt.Errorf("room %q: %w", questions[0].RoomName(), err)
	}
	for _, q := range questions {
		for _, lane := range e.Lanes {
			attempt := Attempt{ID: q.ID, Line: q.Line, Lane: lane, Category: string(q.Category), Question: q.Text, Reference: e.answers[q.Line]}
			if err = e.ask(ctx, past, q, &attempt); err == nil && attempt.Result == "" {
				e.grade(ctx, &attempt)
			}
			if err = cmp.Or(ctx.Err(), err); err != nil {
				return fmt.Errorf("the question on line %d: %w", q.Line, err)
			}
			if report.Attempts = append(report.Attempts, attempt); e.Progress != nil {
				e.Progress(len(report.Attempts), report.Questions*len(e.Lanes))
			}
		}
	}
	return nil
}
