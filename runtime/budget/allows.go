package budget

import "vikingbot/internal/journal"

// Allows reports whether any of a spender's tokens are left, for work that
// another program does and whose cost is known only afterwards.
func (m *Meter) Allows(s journal.Spender) bool {
	tab := m.Open(s)
	defer tab.Close()
	return tab.reserve(1) == nil
}
