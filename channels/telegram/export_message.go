package telegram

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"vikingbot/channels/markup"

	"github.com/go-telegram/bot/models"
)

// An exportedMessage is a message as Telegram Desktop writes it.
type exportedMessage struct {
	ID        int          `json:"id"`
	Type      string       `json:"type"`
	Action    string       `json:"action"`
	Date      json.Number  `json:"date_unixtime"`
	From      string       `json:"from"`
	FromID    string       `json:"from_id"`
	ReplyTo   int          `json:"reply_to_message_id"`
	ReplyPeer string       `json:"reply_to_peer_id"`
	Text      exportedText `json:"text"`
	// Forwarded is a name, or null for a deleted account.
	Forwarded json.RawMessage `json:"forwarded_from"`

	Photo     string `json:"photo"`
	PhotoSize int    `json:"photo_file_size"`
	File      string `json:"file"`
	FileName  string `json:"file_name"`
	FileSize  int64  `json:"file_size"`
	Media     string `json:"media_type"`
	MimeType  string `json:"mime_type"`
	Emoji     string `json:"sticker_emoji"`

	Place     string           `json:"place_name"`
	Address   string           `json:"address"`
	Location  *models.Location `json:"location_information"`
	Contact   *models.Contact  `json:"contact_information"`
	Poll      *exportedList    `json:"poll"`
	Checklist *exportedList    `json:"todo_list"`
}

type exportedList struct {
	Question exportedText `json:"question"`
	Title    exportedText `json:"title"`
	Answers  []struct {
		Text exportedText `json:"text"`
	} `json:"answers"`
}

// asMessage gives the message as the Bot API would. topic is zero for none.
func (e *exportedMessage) asMessage(in models.Chat, topic int) (*models.Message, error) {
	date, _ := strconv.Atoi(e.Date.String())
	if e.ID == 0 {
		return nil, errors.New(`"id" is missing`)
	} else if date <= 0 {
		return nil, errors.New(`"date_unixtime" is missing: export again with a current Telegram Desktop`)
	}
	m := &models.Message{
		ID: e.ID, Chat: in, Date: date, Text: e.Text.text, Entities: e.Text.entities,
		IsTopicMessage: topic != 0, MessageThreadID: topic,
	}
	kind := strings.TrimRight(e.FromID, "0123456789")
	switch id, _ := strconv.ParseInt(e.FromID[len(kind):], 10, 64); {
	case id > 0 && kind == "user":
		m.From = &models.User{ID: id, FirstName: e.From}
	case id > 0 && kind == "channel":
		m.SenderChat = &models.Chat{ID: channelID(id), Title: e.From}
	case id > 0 && kind == "chat":
		m.SenderChat = &models.Chat{ID: -id, Title: e.From}
	case e.FromID != "" || in.Type != models.ChatTypeChannel:
		return nil, errors.New(`"from_id" is missing, or is not like "user123"`)
	}
	if e.ReplyTo != topic {
		m.ReplyToMessage = &models.Message{ID: e.ReplyTo}
	}
	if e.Forwarded != nil {
		origin := new(models.MessageOriginHiddenUser)
		if err := json.Unmarshal(e.Forwarded, &origin.SenderUserName); err != nil {
			return nil, misfit("forwarded_from", err)
		}
		m.ForwardOrigin = &models.MessageOrigin{MessageOriginHiddenUser: origin}
		m.IsAutomaticForward = m.SenderChat != nil && origin.SenderUserName == e.From
	}
	e.attach(m)
	return m, nil
}

// attach gives m what the message holds beside its text. Files are only named.
func (e *exportedMessage) attach(m *models.Message) {
	m.Location, m.Contact = e.Location, e.Contact
	switch {
	case e.Photo != "":
		m.Photo = []models.PhotoSize{{FileSize: e.PhotoSize}}
	case e.Media == "sticker":
		m.Sticker = &models.Sticker{Emoji: e.Emoji}
	case e.Media == "voice_message":
		m.Voice = &models.Voice{MimeType: e.MimeType, FileSize: e.FileSize}
	case e.File != "":
		m.Document = &models.Document{FileName: e.FileName, MimeType: e.MimeType, FileSize: e.FileSize}
	case cmp.Or(e.Place, e.Address) != "":
		m.Venue = &models.Venue{Title: e.Place, Address: e.Address}
	case e.Poll != nil:
		m.Poll = &models.Poll{Question: e.Poll.Question.text}
		for _, answer := range e.Poll.Answers {
			m.Poll.Options = append(m.Poll.Options, models.PollOption{Text: answer.Text.text})
		}
	case e.Checklist != nil:
		m.Checklist = &models.Checklist{Title: e.Checklist.Title.text}
		for _, task := range e.Checklist.Answers {
			m.Checklist.Tasks = append(m.Checklist.Tasks, models.ChecklistTask{Text: task.Text.text})
		}
	}
}

// An exportedText is a string, or a list of strings and marked runs.
type exportedText struct {
	text     string
	entities []models.MessageEntity
}

func (t *exportedText) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &t.text)
	}
	var runs []exportedRun
	if err := json.Unmarshal(data, &runs); err != nil {
		return err
	}
	var text strings.Builder
	offset := 0
	for _, run := range runs {
		e := models.MessageEntity{
			Type: models.MessageEntityType(run.Type), URL: run.Href, Language: run.Language,
			Offset: offset, Length: markup.UTF16Len(run.Text),
		}
		if run.Type == "mention_name" {
			e.Type, e.User = models.MessageEntityTypeTextMention, &models.User{FirstName: run.Text}
		}
		if run.Type != "" {
			t.entities = append(t.entities, e)
		}
		text.WriteString(run.Text)
		offset += e.Length
	}
	t.text = text.String()
	return nil
}

type exportedRun struct{ Type, Text, Href, Language string }

func (r *exportedRun) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, &r.Text)
	}
	type fields exportedRun
	return json.Unmarshal(data, (*fields)(r))
}
