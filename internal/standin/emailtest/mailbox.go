package emailtest

import (
	"errors"
	"time"

	"vikingbot/internal/standin"

	"github.com/emersion/go-imap/v2"
)

type delivered struct {
	raw     []byte
	arrived time.Time
}

// Deliver puts a mail into the mailbox exactly as given, and so with no verdict
// on its sender but its own.
func (s *Server) Deliver(raw []byte, arrived time.Time) {
	s.delivery.Lock()
	defer s.delivery.Unlock()
	s.deliver(delivered{raw, arrived})
}

// DeliverUnreadable is Deliver for a mail that the server lists but refuses to
// hand over. It has that effect only on a server from Start.
func (s *Server) DeliverUnreadable(raw []byte) {
	s.delivery.Lock()
	defer s.delivery.Unlock()
	s.mu.Lock()
	s.unreadable = s.lastUID + 1
	s.mu.Unlock()
	s.deliver(delivered{raw, time.Now()})
}

// Redeliver implements standin.Platform.
func (s *Server) Redeliver() {
	s.delivery.Lock()
	defer s.delivery.Unlock()
	if n := len(s.delivered); n > 0 {
		s.deliver(s.delivered[n-1])
	}
}

func (s *Server) deliver(d delivered) {
	command := s.postman.Append(s.mailbox, int64(len(d.raw)), &imap.AppendOptions{Time: d.arrived})
	_, writeErr := command.Write(d.raw)
	closeErr := command.Close()
	data, err := command.Wait()
	if err := errors.Join(writeErr, closeErr, err); err != nil {
		s.tb.Errorf("delivering a mail: %v", err)
		return
	}
	s.delivered = append(s.delivered, d)
	s.mu.Lock()
	s.lastUID = data.UID
	s.mu.Unlock()
	s.appended.signal()
}

// Rebuild makes the mailbox anew, under another UIDVALIDITY and without its
// oldest lost mails. Unless keepTimes is set, the others seem to arrive now.
// The bot must be away.
func (s *Server) Rebuild(lost int, keepTimes bool) {
	s.delivery.Lock()
	defer s.delivery.Unlock()
	standin.Must(s.tb, s.postman.Delete(s.mailbox).Wait())
	standin.Must(s.tb, s.postman.Create(s.mailbox, nil).Wait())
	s.mu.Lock()
	s.lastUID = 0
	s.mu.Unlock()
	kept := s.delivered[lost:]
	s.delivered = nil
	for _, d := range kept {
		if !keepTimes {
			d.arrived = time.Now()
		}
		s.deliver(d)
	}
}

// Unseen counts the mails that are not marked as read.
func (s *Server) Unseen() int {
	s.delivery.Lock()
	defer s.delivery.Unlock()
	status, err := s.postman.Status(s.mailbox, &imap.StatusOptions{NumUnseen: true}).Wait()
	standin.Must(s.tb, err)
	return int(*status.NumUnseen)
}
