package console

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"vikingbot/gateway"
	"vikingbot/internal/journal"
)

const (
	chartDays, chartReplies = 14, 40
	shownFailures           = 10
)

type overviewPage struct {
	Model    string
	Census   journal.Census
	Backlog  int64
	Channels []gateway.ChannelStatus
	// Pairings and Approvals count what waits for an admin.
	Pairings, Approvals int64
	Charts              []chart
	Unsent              []unsent
	Failures            []failure
}

type unsent struct {
	gateway.FailedSend
	Room place
}

// A failure is a turn that went wrong in some other way.
type failure struct {
	journal.Turn
	Room place
	// Cause is empty for a hidden room. It never holds a provider's sentences, which may repeat the prompt.
	Cause string
}

func overview(v *visit) (string, any) {
	v.Section, v.Title = "Overview", "Overview"
	now := v.Local(time.Now())
	p := overviewPage{
		Census: v.got(v.Journal.Census()), Channels: v.Gateway.Channels(),
		Pairings: int64(len(v.got(v.Journal.Pairings(now)))), Approvals: int64(len(v.got(v.Journal.Requests(now)))),
	}
	if all := v.Config.Model.Credentials; len(all) > 0 {
		p.Model = all[0].Model
	}
	for _, b := range v.got(v.Journal.Backlogs()) {
		p.Backlog += int64(b.Turns)
	}
	p.Charts = []chart{v.traffic(now, p.Census.Messages), v.replyTimes(), v.spend(now)}
	for _, send := range v.got(v.Gateway.FailedSends(shownFailures)) {
		p.Unsent = append(p.Unsent, unsent{send, v.place(send.Room.ID)})
	}
	for _, t := range v.got(v.Journal.Failures(shownFailures)) {
		if f := (failure{Turn: journal.Turn{Question: t.Question, Created: t.Created}, Room: v.place(t.Conversation.Room)}); t.State != journal.Undeliverable {
			if !f.Room.Hidden {
				f.Cause = t.Failure
			}
			p.Failures = append(p.Failures, f)
		}
	}
	return "overview", p
}

func whole(n float64) string { return humanize.Comma(int64(n)) }

// daily charts a figure for each of the last days.
func daily(title, note string, today time.Time, figure func(day time.Time) int64) chart {
	bars := make([]bar, chartDays)
	for i := range bars {
		day := today.AddDate(0, 0, i+1-chartDays)
		bars[i] = bar{Label: day.Format("2 Jan"), value: float64(figure(day))}
	}
	return chart{Title: title, Figure: whole(bars[chartDays-1].value), Note: note, From: bars[0].Label, To: "Today"}.draw(bars, chartDays, whole)
}

func (v *visit) traffic(today time.Time, held int64) chart {
	return daily("Traffic", "messages today", today, func(day time.Time) int64 {
		after := held
		if day.Before(today) {
			after = v.got(v.Journal.Counted(day))
		}
		return max(after-v.got(v.Journal.Counted(day.AddDate(0, 0, -1))), 0) // rooms may have been erased
	})
}

func (v *visit) spend(today time.Time) chart {
	note := "tokens today"
	if limit := v.Config.Budget.Account; limit > 0 {
		note = "of " + humanize.Comma(limit) + " tokens today"
	}
	return daily("Spend", note, today, func(day time.Time) int64 { return v.got(v.Journal.Spent(day, journal.Purse{})) })
}

func (v *visit) replyTimes() chart {
	c := chart{Title: "Reply time", Figure: "–", Note: "no replies yet", From: "Earlier", To: "Latest"}
	replies := v.got(v.Journal.ReplyTimes(chartReplies))
	if len(replies) == 0 {
		return c
	}
	bars, times := make([]bar, len(replies)), make([]float64, len(replies))
	for i, r := range replies {
		times[i] = max(r.Took, time.Millisecond).Seconds()
		bars[i] = bar{Label: v.Local(r.Asked).Format("2 Jan 15:04"), Link: fmt.Sprint("message?id=", r.Question), value: times[i]}
	}
	slices.Sort(times)
	median := (times[len(times)/2] + times[(len(times)-1)/2]) / 2
	c.Figure, c.Note = seconds(median), fmt.Sprint("median of the last ", len(times))
	return c.draw(bars, max(len(bars), chartDays), seconds)
}

func seconds(s float64) string {
	if s < 1 {
		return fmt.Sprintf("%.0f ms", 1000*s)
	}
	return fmt.Sprintf("%.1f s", s)
}

func retry(v *visit) (outcome, error) {
	turn := v.number[journal.TurnID]("turn")
	return outcome{Act: journal.Act{Deed: fmt.Sprint("retried failed send ", turn)}, notice: "The reply is back in the outbox."}, v.Gateway.Retry(v.r.Context(), turn)
}
