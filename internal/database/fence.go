package database

import (
	"context"
	"errors"
)

// ErrFenced means that a write came from a replica whose place others have taken.
var ErrFenced = errors.New("other replicas have taken over this one's work")

type fenceKey struct{}

// Fenced returns a context whose writes are made only while a replica has its
// row. It is looked for inside the transaction, so none can follow its removal.
func Fenced(ctx context.Context, replica string) context.Context {
	return context.WithValue(ctx, fenceKey{}, replica)
}

// Fence is the replica that Fenced was given, if any.
func Fence(ctx context.Context) string {
	replica, _ := ctx.Value(fenceKey{}).(string)
	return replica
}

// pass checks a write's fence, once for all that share the transaction.
func (tx Tx) pass(fence string) error {
	if fence == "" || fence == tx.passed {
		return nil
	}
	present, err := Exists(tx, "SELECT 1 FROM replicas WHERE id = $1", fence)
	if err == nil && !present {
		return ErrFenced
	}
	tx.passed = fence
	return err
}
