package openviking

import (
	"context"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"

	"vikingbot/identity"
	"vikingbot/internal/journal"
	"vikingbot/internal/lazy"
)

// The Python VikingBot made one peer of each sender, whatever room they spoke in.

// legacyRealms are the platforms whose IDs it used. An HTTP caller chooses their
// own ID, and so could name anyone's.
var legacyRealms = []identity.Realm{"slack", "discord", "telegram", "feishu", "email"}

// legacyPeers are its peers on a server, by the sender that each stands for.
type legacyPeers map[string][]string

func (c *Client) legacyPeers(ctx context.Context, home string) (legacyPeers, error) {
	names, err := c.names(ctx, home+peersFolder)
	peers := legacyPeers{}
	for _, peer := range names {
		sender := peer
		if encoded, ok := strings.CutPrefix(peer, "ext-"); ok {
			if decoded, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
				sender = string(decoded)
			}
		}
		// On Telegram a user name follows the number.
		if id, _, ok := strings.Cut(sender, "|"); ok && strings.Trim(id, "0123456789") == "" {
			sender = id
		}
		if !ourPeer().MatchString(peer) {
			peers[sender] = append(peers[sender], peer)
		}
	}
	return peers, err
}

var ourPeer = lazy.Regexp(`^` + ourPrefix + `[a-z2-7]{18}(-p\d+)?$`)

func (l legacyPeers) of(alias identity.Alias) []string {
	if !slices.Contains(legacyRealms, alias.Realm) {
		return nil
	}
	return l[alias.ID]
}

// eraseLegacy deletes the peers that it made of people who have been erased, and
// its sessions of their DMs.
func (s *shift) eraseLegacy(ctx context.Context) error {
	erasures, err := s.Journal.Erasures()
	if err != nil || len(erasures) == 0 {
		return err
	}
	peers, err := s.Client.legacyPeers(ctx, s.home)
	if err != nil {
		return err
	}
	sessions, err := s.Client.names(ctx, s.home+sessionsFolder)
	for i := 0; i < len(erasures) && err == nil; i++ {
		if err = s.erasePerson(ctx, erasures[i].Peer, peers, sessions); err == nil {
			err = s.write(ctx, func(tx *journal.Tx) error { return tx.MarkErased(erasures[i]) })
		}
	}
	return err
}

func (s *shift) erasePerson(ctx context.Context, person identity.PeerID, peers legacyPeers, sessions []string) error {
	alias, aliasErr := s.Journal.Alias(person)
	rooms, err := s.Journal.RoomsOf(person)
	if err = errors.Join(err, aliasErr); err != nil || !slices.Contains(legacyRealms, alias.Realm) {
		return err
	}
	for _, peer := range peers.of(alias) {
		err = errors.Join(err, s.Client.remove(ctx, s.home+peersFolder+peer, true))
	}
	chats := []string{regexp.QuoteMeta(alias.ID)}
	for _, room := range rooms {
		if room.With == person && room.Alias.Realm == alias.Realm {
			chats = append(chats, regexp.QuoteMeta(room.Alias.ID))
		}
	}
	// A session is named by its platform, login and chat, and after a reset by a number too.
	theirs, compileErr := regexp.Compile(`^` + string(alias.Realm) + `__.*__(` + strings.Join(chats, "|") + `)(-[0-9a-f]{8})?$`)
	for _, id := range sessions {
		if compileErr == nil && theirs.MatchString(id) {
			err = errors.Join(err, s.Client.removeSession(ctx, id))
		}
	}
	return err
}
