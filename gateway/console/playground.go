package console

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"vikingbot/channels"
	"vikingbot/configs"
	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/memoryclient"
)

const stageRealm identity.Realm = "playground"

const (
	group          = "team"
	maxSpeechChars = 4000
)

// cast are those as whom a visitor can speak. All but the first are in the scene.
var cast = []string{"Visitor", "Maya", "Chris", "Alex"}

// stageRoom is the DM of one of the cast, or for anyone else the group.
func stageRoom(dm string) channels.Room {
	if slices.Contains(cast, dm) {
		return channels.Room{Alias: identity.Alias{Realm: stageRealm, ID: "dm/" + dm}, Direct: true}
	}
	return channels.Room{Alias: identity.Alias{Realm: stageRealm, ID: group}, Name: group}
}

func actor(name string) channels.Person {
	return channels.Person{Alias: identity.Alias{Realm: stageRealm, ID: name}, Name: name}
}

type stagePage struct {
	Cast []string
	// DM is whose is open, and empty for the group.
	DM          string
	Lines       []line
	Suggestions []string
	MaxChars    int

	Heard    int64
	Memories []card
	Styles   []string
}

// stage is the playground's chat, beside what the agent has made of it.
func stage(v *visit) (string, any) {
	v.Section, v.Title = "Playground", "Playground"
	mention := "@" + v.Config.Name
	p := stagePage{Cast: cast, MaxChars: maxSpeechChars, Suggestions: []string{"What changed this morning?", mention + " what is blocking the release?"}}
	described := stageRoom(v.Field("dm"))
	if described.Direct {
		p.DM, p.Suggestions = v.Field("dm"), []string{"When is the demo?", "When things are urgent, give me the conclusion and skip the background."}
	}
	if v.Agent.Model != nil {
		p.Suggestions = append(p.Suggestions, "/remember")
	}
	room, err := v.Journal.Room(described.Alias)
	if v.err = journal.IgnoreMissing(err); err == nil {
		p.Lines = v.timeline(v.place(room.ID), max(room.Head-pageLength, 0), room.Head, v.number[identity.Seq]("at"))
	}
	p.Heard = v.got(v.Journal.Census()).Messages
	p.Memories = v.cards(v.got(v.Journal.Excerpts(journal.Folder{}, journal.Page{Limit: pageLength})), memoryclient.Abstract)
	for _, name := range cast {
		if peer, err := v.Journal.Peer(actor(name).Alias); err == nil {
			for _, f := range facets(v.got(v.Journal.Style(peer.ID))) {
				if f.Value != "" {
					p.Styles = append(p.Styles, fmt.Sprintf("%s’s %s: %s", name, strings.ToLower(f.Label), f.Value))
				}
			}
		}
	}
	return "playground", p
}

// stageOf is stage for a link to a room.
func stageOf(v *visit) (string, any) {
	room := v.room(v.number[identity.RoomID]("id"))
	if v.err != nil {
		return "", nil
	}
	v.r.Form.Set("dm", strings.TrimPrefix(room.Alias.ID, "dm/"))
	return stage(v)
}

func say(v *visit) (outcome, error) {
	m := channels.Message{Room: stageRoom(v.Field("dm")), From: actor(v.Field("as")), Key: gateway.NewKey()}
	if m.Room.Direct {
		m.From = actor(v.Field("dm"))
	}
	switch m.Text = cmp.Or(v.Field("suggestion"), strings.ReplaceAll(v.Field("text"), "\r\n", "\n")); {
	case !slices.Contains(cast, m.From.Name):
		return outcome{}, errors.New("choose who is speaking")
	case utf8.RuneCountInString(m.Text) > maxSpeechChars:
		return outcome{}, fmt.Errorf("a message here may have %d characters", maxSpeechChars)
	}
	if named := regexp.MustCompile(`(?i)(@` + regexp.QuoteMeta(v.Config.Name) + `)(?:[^\w]|$)`).FindStringSubmatch(m.Text); named != nil {
		m.Mention = named[1]
	}
	_, err := v.Gateway.Submit(v.r.Context(), gateway.Submission{Event: m})
	return outcome{}, err
}

// loadScene has the cast say the sample morning, today. Before that is over,
// it is pressed into the hours that have passed.
func loadScene(v *visit) (outcome, error) {
	now := v.Local(time.Now())
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	pace := min(now.Sub(midnight).Hours()/12, 1)
	var scene []gateway.Submission
	for text := range strings.Lines(configs.Morning) {
		var said struct {
			ID      identity.MessageKey `json:"id"`
			Speaker string              `json:"speaker_name"`
			Time    time.Time           `json:"time"`
			Text    string              `json:"text"`
		}
		if err := json.Unmarshal([]byte(text), &said); err != nil {
			return outcome{}, err
		}
		m := channels.Message{Room: stageRoom(""), From: actor(said.Speaker), Key: said.ID}
		m.Text, m.Time = said.Text, midnight.Add(time.Duration(pace*float64(said.Time.Sub(said.Time.Truncate(24*time.Hour)))))
		scene = append(scene, gateway.Submission{Event: m})
	}
	_, err := v.Gateway.Submit(v.r.Context(), scene...)
	return outcome{then: "./"}, err
}

func startOver(v *visit) (outcome, error) {
	rooms, err := v.Journal.Rooms("")
	for i := 0; i < len(rooms) && err == nil; i++ {
		err = v.Gateway.DeleteRoom(v.r.Context(), rooms[i].ID)
	}
	if errors.Is(err, gateway.ErrBusy) {
		return outcome{}, errors.New("it is still answering; wait a moment, or send /stop")
	} else if err != nil {
		return outcome{}, err
	}
	return outcome{then: "./"}, v.write((*journal.Tx).Recast)
}
