package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"vikingbot/gateway"
	"vikingbot/identity"
	"vikingbot/internal/journal"
)

const (
	// keyPrefix tells our keys from a gateway token or an OpenViking key.
	keyPrefix = "vbk_"
	idLength  = len(keyPrefix) + 10
)

// IsKey reports whether text has the form of one of our keys.
func IsKey(text string) bool { return strings.HasPrefix(text, keyPrefix) }

// Hash is what is stored of a secret. Ours have 130 random bits, so a fast one is enough.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Matches reports whether a secret has a Hash, in a time that shows nothing of either.
func Matches(secret, hash string) bool {
	return subtle.ConstantTimeCompare([]byte(Hash(secret)), []byte(hash)) == 1
}

// CreateKey stores a key of k's Agent, Peer and Role in the journal's account.
// The secret that it returns is kept nowhere.
func CreateKey(ctx context.Context, j *journal.Journal, k journal.Key) (secret string, _ journal.Key, err error) {
	if k.Peer == "" || len(k.Peer) > 64 || strings.Trim(k.Peer, "abcdefghijklmnopqrstuvwxyz0123456789._-@+") != "" {
		return "", k, errors.New("a key's peer must be 1 to 64 small letters, digits, or any of . _ - @ +")
	}
	secret = strings.ToLower(keyPrefix + rand.Text()[:idLength-len(keyPrefix)] + "_" + rand.Text())
	k.ID, k.Hash = secret[:idLength], Hash(secret)
	var conflict error
	err = j.Write(ctx, func(tx *journal.Tx) error {
		keys, err := tx.Keys()
		conflict = nil
		for _, other := range keys {
			if other.Peer == k.Peer && other.Role != k.Role {
				conflict = fmt.Errorf("%s already has the %s key %s, and a peer has one role: revoke it, or name another peer", k.Peer, other.Role, other.ID)
			}
		}
		if err != nil || conflict != nil {
			return err
		}
		return tx.AddKey(k)
	})
	if err = errors.Join(err, conflict); err != nil {
		return "", k, err
	}
	k, err = j.Key(k.ID)
	return secret, k, err
}

// KeyID is the part of a key by which it is listed. An ID is its own.
func KeyID(secret string) string { return secret[:min(len(secret), idLength)] }

func holder(k journal.Key) identity.Alias { return identity.Alias{Realm: gateway.Keys, ID: k.Peer} }
