package configs

import (
	"cmp"
	"slices"
)

// These treat a nil node as an empty section, and change no node in place.

func (n *node) hasKey(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return fold(key) == fold(n.key.text) })
}

// get returns a section's item, or nil.
func (n *node) get(key string) *node {
	if kept := n.filter(true, []string{key}); kept != nil && kept.kind == section && len(kept.items) > 0 {
		return kept.items[0]
	}
	return nil
}

// filter is a section with only the items of these keys, or only the others.
func (n *node) filter(keep bool, keys []string) *node {
	if n == nil || n.kind != section {
		return n
	}
	filtered := *n
	filtered.items = slices.DeleteFunc(slices.Clone(n.items), func(item *node) bool { return item.hasKey(keys) != keep })
	return &filtered
}

func (n *node) without(keys ...string) *node { return n.filter(false, keys) }

// with is a section in which value takes the place of a key's first item.
func (n *node) with(key string, value *node) *node {
	if value == nil || !n.isEmpty() && n.kind != section {
		return n
	}
	changed, item := *cmp.Or(n, &node{at: value.at}), *value
	changed.kind, changed.items, item.key = section, slices.Clone(changed.items), &node{kind: bare, at: value.at, text: key}
	if i := slices.Index(changed.items, n.get(key)); i >= 0 {
		item.key, changed.items[i] = changed.items[i].key, &item
	} else {
		changed.items = append(changed.items, &item)
	}
	return &changed
}

// merge lays over on n. Sections merge key by key and anything else is replaced,
// as is an inner section that names a server, so that no inherited key is sent there.
func (n *node) merge(over *node) *node {
	switch {
	case over == nil:
		return n
	case n == nil || n.kind != section || over.kind != section:
		return over
	}
	merged := *n
	merged.items = slices.DeleteFunc(slices.Clone(n.items), func(item *node) bool { return over.get(item.key.text) != nil })
	for _, item := range over.items {
		both := *item
		if item.filter(true, []string{"provider", "model", "api_base", "url", "server_url", "command"}).isEmpty() || item.hasKey([]string{"engage"}) {
			both = *n.get(item.key.text).merge(item)
		}
		both.key = item.key
		merged.items = append(merged.items, &both)
	}
	return &merged
}
