package journal

import (
	"errors"
	"strings"
	"time"

	"vikingbot/identity"
	"vikingbot/internal/database"
)

// Imported is the realm that stands for all those of JSON Lines imports, which
// have one a room: "import.ROOM".
const Imported identity.Realm = "import"

// A Wish is which of a person's messages are not to be stored.
type Wish struct {
	OptedOut bool
	// Until is when they last were erased, or opted in or out.
	Until time.Time
}

// Withholds reports whether a message that was said at a time is one of them.
func (w Wish) Withholds(said time.Time) bool { return w.OptedOut || said.Before(w.Until) }

// Wish is what holds for a platform ID.
func (r Reader) Wish(alias identity.Alias) (w Wish, err error) {
	if strings.HasPrefix(string(alias.Realm), string(Imported)+".") {
		if w, err = r.Wish(identity.Alias{Realm: Imported, ID: alias.ID}); err != nil {
			return w, err
		}
	}
	err = database.Each(r.q, func(row database.Row) error {
		var out bool
		var until int64
		err := row.Scan(&out, &until)
		w = Wish{w.OptedOut || out, time.UnixMilli(max(until, toMillis(w.Until)))}
		return err
	}, "SELECT opted_out, until FROM wishes WHERE account = $1 AND realm = $2 AND alias = $3", r.account, alias.Realm, alias.ID)
	return w, err
}

// Wish is Reader.Wish, looked up once.
func (tx *Tx) Wish(alias identity.Alias) (w Wish, err error) {
	w, ok := tx.wishes[alias]
	if !ok {
		w, err = tx.Reader.Wish(alias)
		remember(&tx.wishes, alias, w)
	}
	return w, err
}

// Withhold keeps out whatever these IDs said before a time.
func (tx *Tx) Withhold(aliases []identity.Alias, until time.Time) (err error) {
	clear(tx.wishes)
	for _, alias := range aliases {
		err = errors.Join(err, tx.exec(`INSERT INTO wishes VALUES ($1, $2, $3, FALSE, $4)
			ON CONFLICT (account, realm, alias) DO UPDATE SET until = $4 WHERE wishes.until < $4`, tx.account, alias.Realm, alias.ID, until.UnixMilli()))
	}
	return err
}

// OptOut stops the storing of these IDs' messages, or has it go on from a time.
func (tx *Tx) OptOut(aliases []identity.Alias, out bool, at time.Time) error {
	for _, alias := range aliases {
		was, err := tx.Wish(alias)
		if err == nil && was.OptedOut != out {
			err = errors.Join(tx.Withhold([]identity.Alias{alias}, at),
				tx.exec("UPDATE wishes SET opted_out = $4 WHERE account = $1 AND realm = $2 AND alias = $3", tx.account, alias.Realm, alias.ID, out))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A Petition is something that a person has asked for, to be done in the background.
type Petition struct {
	ID   int64
	Kind PetitionKind
	// Peers are the person, on every linked ID.
	Peers []identity.PeerID
	// Turn waits for the outcome. It is zero if the operator asked.
	Turn TurnID
	Time time.Time
}

// A PetitionKind is what is asked for.
type PetitionKind string

// The kinds of petition. Their text is stored.
const (
	ShowMemory PetitionKind = "memory"
	Export     PetitionKind = "export"
	Erase      PetitionKind = "erase"
)

// Petition stores a petition as of now.
func (tx *Tx) Petition(p Petition) error {
	return tx.exec("INSERT INTO petitions (account, kind, peers, turn, time, agent) VALUES ($1, $2, $3, $4, $5, $6)", tx.account, p.Kind, encode(p.Peers), p.Turn, tx.Now.UnixMilli(), tx.agent)
}

// Petitions lists those that are not done, oldest first.
func (r Reader) Petitions() ([]Petition, error) {
	return database.All(r.q, func(row database.Row) (p Petition, err error) {
		var peers string
		var at int64
		err = row.Scan(&p.ID, &p.Kind, &peers, &p.Turn, &at)
		p.Time = time.UnixMilli(at)
		return p, errors.Join(err, decode(peers, &p.Peers))
	}, "SELECT id, kind, peers, turn, time FROM petitions WHERE account = $1 AND agent = $2 ORDER BY id", r.account, r.agent)
}

// Fulfil ends a petition, and puts reply in the outbox if its turn still waits.
func (tx *Tx) Fulfil(p Petition, reply Reply) (Turn, error) {
	t, err := tx.Turn(p.Turn)
	if err == nil && t.State == Waiting {
		// As a quotation, its text is not kept once it is sent.
		reply.Kind, reply.Time, reply.Given = identity.Notice, tx.Now, []identity.MessageID{t.Question}
		t.Reply = reply
		_, err = tx.Answer(t)
		err = errors.Join(err, tx.exec("UPDATE turns SET outlived = $2 WHERE id = $1", t.ID, p.Kind == Erase))
	}
	return t, errors.Join(IgnoreMissing(err), tx.exec("DELETE FROM petitions WHERE id = $1", p.ID), tx.exec("DELETE FROM purged WHERE petition = $1", p.ID))
}
