package journal

import "errors"

// Recast has a playground's people start afresh, with no style, link or wish.
func (tx *Tx) Recast() error {
	if !tx.account.IsPlayground() {
		return errors.New("only a playground's people can be recast")
	}
	const theirs = " WHERE peer IN (SELECT id FROM peers WHERE account = $1)"
	return errors.Join(
		tx.exec("DELETE FROM links"+theirs, tx.account),
		tx.exec("DELETE FROM styles"+theirs, tx.account),
		tx.exec("DELETE FROM wishes WHERE account = $1", tx.account))
}
