package identity

import "strings"

// apart is in the ID of no account but a playground.
const apart = "~"

// Playground is the account in which one of a's agents is tried out. Since
// nothing crosses accounts, it is apart from all real rooms and people.
func (a AccountID) Playground(agent AgentID) AccountID { return a + apart + AccountID(agent) }

// IsPlayground reports whether the account is one.
func (a AccountID) IsPlayground() bool { return strings.Contains(string(a), apart) }

// Payer is the account whose budget a's tokens count against.
func (a AccountID) Payer() AccountID {
	owner, _, _ := strings.Cut(string(a), apart)
	return AccountID(owner)
}
