package journal

import (
	"math"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A Verdict is a kind of feedback.
type Verdict string

// The kinds of feedback.
const (
	ThumbUp   Verdict = "thumb_up"
	ThumbDown Verdict = "thumb_down"
	Rating    Verdict = "rating"
	// Corrected and Repeated are read from what the asker said next.
	Corrected Verdict = "correction"
	Repeated  Verdict = "repeat"
)

// Bad reports whether the reply fell short.
func (v Verdict) Bad() bool { return v == ThumbDown || v == Corrected || v == Repeated }

// Feedback is what someone thought of one of our replies.
type Feedback struct {
	Reply   identity.MessageID
	Giver   identity.Alias
	Verdict Verdict
	// Score belongs to a Rating.
	Score   float64
	Comment string
}

// GiveFeedback stores feedback, in place of the giver's earlier one of that kind,
// and has the reply distilled again in its light.
func (tx *Tx) GiveFeedback(f Feedback) error {
	if err := tx.Reconsider(f.Reply); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO feedback VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (message, giver, kind) DO UPDATE SET score = $4, comment = $5, time = $6`,
		f.Reply, f.Giver.String(), f.Verdict, f.Score, f.Comment, tx.Now.UnixMilli())
}

// WithdrawFeedback removes what GiveFeedback stored.
func (tx *Tx) WithdrawFeedback(f Feedback) error {
	if err := tx.Reconsider(f.Reply); err != nil {
		return err
	}
	return tx.exec("DELETE FROM feedback WHERE message = $1 AND giver = $2 AND kind = $3", f.Reply, f.Giver.String(), f.Verdict)
}

// FeedbackOn lists the feedback on a reply.
func (r Reader) FeedbackOn(reply identity.MessageID) ([]Feedback, error) {
	return database.All(r.q, func(row database.Row) (f Feedback, err error) {
		var giver string
		err = row.Scan(&f.Reply, &giver, &f.Verdict, &f.Score, &f.Comment)
		f.Giver, _ = identity.ParseAlias(giver)
		return f, err
	}, "SELECT message, giver, kind, score, comment FROM feedback WHERE message = $1 ORDER BY time", reply)
}

// ThumbsDown lists when a room's replies got one since a time, in order.
func (r Reader) ThumbsDown(room identity.RoomID, since time.Time) ([]time.Time, error) {
	return database.All(r.q, func(row database.Row) (time.Time, error) {
		at, err := database.Value[int64](row)
		return time.UnixMilli(at), err
	}, "SELECT time FROM feedback WHERE message BETWEEN $1 AND $2 AND kind = 'thumb_down' AND time > $3 ORDER BY time", room.At(0), room.At(math.MaxUint32), since.UnixMilli())
}

// FeedbackStats sums up one channel's replies by a model, and how they went down.
type FeedbackStats struct {
	Channel identity.ChannelID `json:"channel"`
	Replies int                `json:"replies"`
	Unasked int                `json:"unasked"`
	// The rest count pieces of feedback.
	ThumbsUp    int     `json:"thumbs_up"`
	ThumbsDown  int     `json:"thumbs_down"`
	Corrections int     `json:"corrections"`
	Repeats     int     `json:"repeats"`
	Ratings     int     `json:"ratings"`
	MeanRating  float64 `json:"mean_rating"`
}

// FeedbackStats covers the replies delivered in a period, in one room or for zero in all.
func (r Reader) FeedbackStats(room identity.RoomID, from, to time.Time) ([]FeedbackStats, error) {
	return database.All(r.q, func(row database.Row) (s FeedbackStats, err error) {
		err = row.Scan(&s.Channel, &s.Replies, &s.Unasked, &s.ThumbsUp, &s.ThumbsDown, &s.Corrections, &s.Repeats, &s.Ratings, &s.MeanRating)
		return s, err
	}, `SELECT t.channel, COUNT(DISTINCT t.id), COUNT(DISTINCT t.id) FILTER (WHERE t.cue IN (1, 2, 3)),
			COUNT(*) FILTER (WHERE f.kind = 'thumb_up'), COUNT(*) FILTER (WHERE f.kind = 'thumb_down'), COUNT(*) FILTER (WHERE f.kind = 'correction'),
			COUNT(*) FILTER (WHERE f.kind = 'repeat'), COUNT(*) FILTER (WHERE f.kind = 'rating'), COALESCE(AVG(f.score) FILTER (WHERE f.kind = 'rating'), 0)
		FROM turns t JOIN rooms r ON r.id = t.room LEFT JOIN feedback f ON f.message = t.answer
		WHERE r.account = $1 AND r.agent = $5 AND t.state = 2 AND (t.tokens > 0 OR f.kind IS NOT NULL) AND $2 IN (0, t.room) AND t.ended >= $3 AND t.ended < $4
		GROUP BY t.channel ORDER BY t.channel`, r.account, room, from.UnixMilli(), to.UnixMilli(), r.agent)
}
