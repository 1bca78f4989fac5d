package access

import (
	"vikingbot/configs"
	"vikingbot/identity"
)

// A Denial is why a caller may not change memory. It is fit to show them.
type Denial string

func (d Denial) Error() string { return string(d) }

// MayChange returns a Denial unless the caller may add to memory and forget.
func (c Caller) MayChange() error {
	if c.Role == identity.Guest {
		return Denial("a guest's key only reads")
	} else if c.Config.Mode == configs.ReadOnly && c.Role != identity.Admin {
		return Denial("in read-only mode, only an admin can change memory")
	}
	return nil
}

// MayKeep is MayChange for the caller's own words, which they may have asked us not to keep.
func (c Caller) MayKeep() error {
	if err := c.MayChange(); err != nil {
		return err
	}
	wish, err := c.Journal.Wish(c.Person())
	if wish.OptedOut {
		return Denial("you have opted out, so nothing of yours is kept; `/optin` in a DM takes that back")
	}
	return err
}
