package journal

import (
	"errors"
	"math"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// A ScheduleID numbers schedules. None is used twice.
type ScheduleID int64

// A Schedule is an errand with its times, and the record of its runs.
type Schedule struct {
	ID     ScheduleID
	Name   string
	Errand Errand
	Timing Timing
	// Checklist is set on a room's heartbeat, to a digest of its HEARTBEAT.md.
	// A heartbeat has no Timing, Next or Task.
	Checklist string
	Created   time.Time
	// Next is zero when no run is to come.
	Next time.Time
	// Requested asks for one run now, paused or not.
	Requested bool
	Pause     Pause
	// Turn is the run whose outcome is not yet recorded here, if any.
	Turn TurnID
	// Last is when the latest run was queued.
	Last time.Time
	// Failure tells the operator why the latest finished run failed, if it did.
	Failure string
	// Failures and Silences count the latest runs in a row that ended so.
	Failures, Silences int
}

// A Timing is a cron expression, a time, or a time and an interval from it.
type Timing struct {
	Cron  string        `json:"cron,omitempty"`
	At    time.Time     `json:"at,omitzero"`
	Every time.Duration `json:"every,omitempty"`
	Zone  string        `json:"zone,omitempty"`
}

// A Pause is why a schedule does not run. It is empty for one that does.
type Pause string

// The reasons for a pause. Their text is stored.
const (
	// Disabled is the operator's doing.
	Disabled Pause = "disabled"
	// Failing follows failed runs.
	Failing Pause = "failing"
	// Denied has lost the right to run.
	Denied Pause = "denied"
	// Oversized is a heartbeat whose file is too long.
	Oversized Pause = "oversized"
)

const selectSchedules = `SELECT id, name, errand, timing, checklist, created, next, requested, pause, turn, last,
	failure, failures, silences FROM schedules `

// agentsOwn narrows schedules to those of the agent in $1.
const agentsOwn = "(SELECT agent FROM rooms WHERE id = schedules.room) = $1"

func scanSchedule(row database.Row) (s Schedule, err error) {
	var errand, timing string
	var created, next, last int64
	err = row.Scan(&s.ID, &s.Name, &errand, &timing, &s.Checklist, &created, &next, &s.Requested, &s.Pause, &s.Turn, &last,
		&s.Failure, &s.Failures, &s.Silences)
	s.Created, s.Next, s.Last = fromMillis(created), fromMillis(next), fromMillis(last)
	return s, errors.Join(err, decode(errand, &s.Errand), decode(timing, &s.Timing))
}

// Schedule finds a schedule.
func (r Reader) Schedule(id ScheduleID) (Schedule, error) {
	return database.One(r.q, scanSchedule, selectSchedules+"WHERE "+agentsOwn+" AND account = $2 AND id = $3", r.agent, r.account, id)
}

// Schedules lists every schedule and heartbeat, oldest first.
func (r Reader) Schedules() ([]Schedule, error) {
	return database.All(r.q, scanSchedule, selectSchedules+"WHERE "+agentsOwn+" AND account = $2 ORDER BY id", r.agent, r.account)
}

// SchedulesIn lists a room's schedules, oldest first, without its heartbeat.
func (r Reader) SchedulesIn(room identity.RoomID) ([]Schedule, error) {
	return database.All(r.q, scanSchedule, selectSchedules+"WHERE room = $1 AND checklist = '' ORDER BY id", room)
}

// CountSchedulesOf counts a person's schedules in all rooms.
func (r Reader) CountSchedulesOf(owner identity.PeerID) (int, error) {
	return database.One(r.q, database.Value[int], "SELECT COUNT(*) FROM schedules WHERE owner = $1", owner)
}

// Heartbeat finds a room's heartbeat.
func (r Reader) Heartbeat(room identity.RoomID) (Schedule, error) {
	return database.One(r.q, scanSchedule, selectSchedules+"WHERE room = $1 AND checklist <> ''", room)
}

// PendingSchedules lists those that are running, requested, or due by a time.
// It reads no others.
func (r Reader) PendingSchedules(by time.Time) ([]Schedule, error) {
	return database.All(r.q, scanSchedule, selectSchedules+"WHERE "+agentsOwn+` AND id IN (
		SELECT id FROM schedules WHERE account = $2 AND next > 0 AND pause = '' AND next <= $3 UNION ALL
		SELECT id FROM schedules WHERE account = $2 AND (turn > 0 OR requested)) ORDER BY next, id`, r.agent, r.account, by.UnixMilli())
}

// lastSpoken is the time of a person's latest message in room r.
const lastSpoken = `(SELECT m.time FROM messages m JOIN peers p ON p.id = m.speaker
	WHERE m.id BETWEEN r.id * 4294967296 AND r.id * 4294967296 + r.head AND NOT p.bot ORDER BY m.id DESC LIMIT 1)`

// SpokenSince reports whether anyone but a bot has spoken in a room since a
// time, or with zero in any room.
func (r Reader) SpokenSince(room identity.RoomID, since time.Time) (bool, error) {
	last := room
	if room == 0 {
		last = math.MaxInt64
	}
	return database.Exists(r.q, "SELECT 1 FROM rooms r WHERE r.id BETWEEN $1 AND $2 AND r.account = $3 AND r.agent = $5 AND r.active >= $4 AND "+
		lastSpoken+" >= $4 LIMIT 1", room, last, r.account, since.UnixMilli(), r.agent)
}

// AddSchedule stores a schedule that has not run, and returns its ID.
func (tx *Tx) AddSchedule(s Schedule) (ScheduleID, error) {
	return database.One(tx.q, database.Value[ScheduleID], `INSERT INTO schedules (account, room, owner, name, errand, timing, checklist,
		created, next, requested, pause, turn, last, failure, failures, silences)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, FALSE, '', 0, 0, '', 0, 0) RETURNING id`,
		tx.account, s.Errand.Room, s.Errand.Owner, s.Name, encode(s.Errand), encode(s.Timing), s.Checklist, toMillis(s.Created), toMillis(s.Next))
}

// SaveSchedule stores the fields from Checklist on.
func (tx *Tx) SaveSchedule(s Schedule) error {
	return tx.exec(`UPDATE schedules SET checklist = $2, created = $3, next = $4, requested = $5, pause = $6, turn = $7, last = $8,
		failure = $9, failures = $10, silences = $11 WHERE id = $1`,
		s.ID, s.Checklist, toMillis(s.Created), toMillis(s.Next), s.Requested, s.Pause, s.Turn, toMillis(s.Last),
		s.Failure, s.Failures, s.Silences)
}

// DeleteSchedule removes one schedule.
func (tx *Tx) DeleteSchedule(id ScheduleID) error {
	return tx.exec("DELETE FROM schedules WHERE id = $1 AND account = $2", id, tx.account)
}

// DeleteSchedules erases a room's schedules and heartbeat.
func (tx *Tx) DeleteSchedules(room identity.RoomID) error {
	return tx.eraseSchedules("DELETE FROM schedules WHERE room = $1", int64(room))
}

// DeleteSchedulesOf erases a person's schedules in all rooms.
func (tx *Tx) DeleteSchedulesOf(owner identity.PeerID) error {
	return tx.eraseSchedules("DELETE FROM schedules WHERE owner = $1 AND owner > 0", int64(owner))
}

func (tx *Tx) eraseSchedules(query string, id int64) error {
	if deleted, err := tx.db.Exec(query, id); err != nil || deleted == 0 {
		return err
	}
	return tx.erased()
}
