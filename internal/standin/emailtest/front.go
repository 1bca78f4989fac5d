package emailtest

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/emersion/go-imap/v2"
)

// A link is one of the bot's IMAP connections. It passes through a front that
// ends TLS, watches the commands and, like NetEase, demands an ID before SELECT.
type link struct {
	bot, store net.Conn
	// selected, idling and silent describe the connection now.
	selected, idling, silent atomic.Bool
	// asked is where the bot's latest request for new mail began.
	asked atomic.Uint32
	// storeHasID is set once the store has offered ID itself.
	storeHasID atomic.Bool
}

func (s *Server) serveFront(store *net.TCPAddr) {
	l, address := listen(s.tb, s.certificate.config)
	s.imapPort = address.Port
	var accepting, relaying sync.WaitGroup
	accepting.Go(func() {
		for {
			bot, err := l.Accept()
			if err != nil {
				return
			}
			conn, err := net.Dial("tcp", store.String())
			if err != nil {
				_ = bot.Close()
				continue
			}
			k := &link{bot: bot, store: conn}
			s.mu.Lock()
			s.links[k] = true
			s.mu.Unlock()
			relaying.Go(func() { defer s.cut(k); s.relayCommands(k) })
			relaying.Go(func() { defer s.cut(k); s.relayResponses(k) })
		}
	})
	s.tb.Cleanup(func() {
		_ = l.Close()
		accepting.Wait()
		s.Drop()
		relaying.Wait()
	})
}

func (s *Server) relayCommands(k *link) {
	identified := false
	for lines := bufio.NewScanner(k.bot); lines.Scan(); {
		tag, command, _ := strings.Cut(lines.Text(), " ")
		verb, _, _ := strings.Cut(command, " ")
		opens := verb == "SELECT" || verb == "EXAMINE"
		identified = identified || verb == "ID"
		var from uint32
		if _, err := fmt.Sscanf(command, "UID FETCH %d:*", &from); err == nil {
			k.asked.Store(from)
		}
		if strings.Contains(command, "BODY[") {
			s.Violate("a fetch without PEEK marks mail as seen before it is stored")
		}
		k.idling.Store(verb == "IDLE")
		switch {
		case k.silent.Load():
		case verb == "ID" && !k.storeHasID.Load():
			fmt.Fprintf(k.bot, "* ID NIL\r\n%s OK ID completed\r\n", tag)
		case opens && !identified:
			s.Violate("%s before ID", verb)
			fmt.Fprintf(k.bot, "%s NO Unsafe Login\r\n", tag)
		default:
			k.selected.Store(opens || k.selected.Load())
			fmt.Fprintf(k.store, "%s\r\n", lines.Bytes())
		}
	}
}

func (s *Server) relayResponses(k *link) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := k.store.Read(buffer)
		if err != nil {
			return
		}
		response := buffer[:n]
		if !k.selected.Load() && bytes.Contains(response, []byte(" ID ")) {
			k.storeHasID.Store(true)
		} else if !k.selected.Load() {
			response = bytes.ReplaceAll(response, []byte(" IMAP4rev1"), []byte(" IMAP4rev1 ID"))
		}
		if !k.selected.Load() && s.HidesIdle.Load() {
			response = bytes.ReplaceAll(response, []byte(" IDLE"), nil)
		}
		if !k.silent.Load() {
			_, _ = k.bot.Write(response)
		}
	}
}

func (s *Server) cut(k *link) {
	s.mu.Lock()
	delete(s.links, k)
	s.mu.Unlock()
	_, _ = k.store.Close(), k.bot.Close()
}

// linked lists the bot's connections.
func (s *Server) linked() (links []*link) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k := range s.links {
		links = append(links, k)
	}
	return links
}

// Settled implements standin.Platform. The bot has taken everything when it
// idles after asking for what follows the last mail.
func (s *Server) Settled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k := range s.links {
		if (s.lastUID == 0 || imap.UID(k.asked.Load()) > s.lastUID) && k.idling.Load() && !k.silent.Load() {
			return true
		}
	}
	return false
}

// Drop implements standin.Platform.
func (s *Server) Drop() {
	for _, k := range s.linked() {
		s.cut(k)
	}
}

// Silence leaves the bot's present IMAP connections open, but dead.
func (s *Server) Silence() {
	for _, k := range s.linked() {
		k.silent.Store(true)
	}
}
