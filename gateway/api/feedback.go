package api

import (
	"context"
	"strings"
	"time"

	"vikingbot/gateway/access"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

type feedbackRequest struct {
	SessionID  label       `json:"session_id" minLength:"1"`
	ResponseID label       `json:"response_id" minLength:"1"`
	Type       string      `json:"feedback_type" enum:"thumb_up,thumb_down,rating"`
	Score      *float64    `json:"feedback_score,omitempty" doc:"Required for a rating."`
	Reason     words       `json:"feedback_reason,omitempty"`
	Text       words       `json:"feedback_text,omitempty"`
	UserID     label       `json:"user_id,omitempty"`
	ChannelID  label       `json:"channel_id,omitempty"`
	Connection *connection `json:"openviking_connection,omitempty"`
}

type feedbackResponse struct {
	Accepted   bool    `json:"accepted"`
	ResponseID label   `json:"response_id"`
	SessionID  label   `json:"session_id"`
	Type       string  `json:"feedback_type"`
	Delay      float64 `json:"feedback_delay_sec" doc:"Seconds since the reply."`
	Timestamp  string  `json:"timestamp"`
}

func (s *server) giveFeedback(ctx context.Context, in *call[feedbackRequest]) (*answer[feedbackResponse], error) {
	r := in.Body
	feedback := journal.Feedback{
		Giver: user(ctx, r.UserID), Verdict: journal.Verdict(r.Type),
		Comment: strings.TrimSpace(strings.ReplaceAll(string(r.Reason+"\n"+r.Text), "\x00", "")),
	}
	if r.Score != nil {
		feedback.Score = *r.Score
	} else if feedback.Verdict == journal.Rating {
		return nil, invalid("body.feedback_score", "expected a number, since feedback_type is rating")
	}
	if err := r.Connection.refuse(ctx, in.peer); err != nil {
		return nil, err
	}
	room, err := s.session(ctx, sessionPath{r.SessionID, r.ChannelID})
	if err != nil {
		return nil, err
	}
	var reply identity.Message
	err = access.From(ctx).Journal.Write(ctx, func(tx *journal.Tx) (err error) {
		if reply, err = tx.MessageByKey(room.ID, identity.MessageKey(r.ResponseID)); err != nil || reply.Answers == 0 {
			return journal.IgnoreMissing(err) // an error would undo the writes that share this commit
		}
		feedback.Reply = reply.ID
		return tx.GiveFeedback(feedback)
	})
	if err == nil && reply.Answers == 0 {
		err = journal.ErrNotFound
	}
	if err != nil {
		return nil, s.missing(err, "Response")
	}
	now := time.Now()
	return ok(feedbackResponse{true, r.ResponseID, r.SessionID, r.Type, now.Sub(reply.Time).Round(time.Millisecond).Seconds(), stamp(ctx, now)}), nil
}
