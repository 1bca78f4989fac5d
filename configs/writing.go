package configs

import "strings"

// A KnownProvider is what a writer of settings needs to know of a named model server.
type KnownProvider struct {
	// Model is its default, if it has one.
	Model string
	// Hosted is set if it needs a key, and Placeless if it needs an api_base.
	Hosted, Placeless bool
	// Keyed is set if the environment's key serves where the file gives none.
	Keyed bool
}

// FindProvider looks one up by the name that the provider setting takes.
func FindProvider(name string) (KnownProvider, bool) {
	v := vendorNamed(name)
	env := v.environment()
	return KnownProvider{Model: env.Model, Hosted: !strings.HasPrefix(v.base, "http:"), Placeless: v.base == "", Keyed: env.APIKey != ""}, v != vendor{}
}

// Literal reports whether a value would be read as it is written, with no part
// of it taken for a variable.
func Literal(value string) bool {
	expanded, unset := expand(value)
	return expanded == value && unset == ""
}
