package configs

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// A decoder fills structs from nodes. It keeps its first error, and carries on.
//
// A field's conf tag gives its key, and then at most one rule:
//
//	url          an HTTP URL, kept without a final slash
//	oneof=a b    one of these words
//	open         a section shared with other programs, in which an unknown key
//	             is an error only if it looks like a slip
//	lacking=x    accepted without effect, and noted unless it is empty or x
//	ignored      accepted without effect
//	refused=why  an error unless it is empty
//
// A blank field may list several keys. An embedded struct adds its keys, and a
// *node is kept for decoding once it is known to be in use. A null keeps the
// field's default, as does an empty string anywhere but in free text.
type decoder struct {
	err   error
	notes []string
	// places holds where each path was found.
	places map[string]place
	// idle is set within settings that are not in use, where a variable may be unset.
	idle bool
}

// fail records a problem with the setting at path, or its absence.
func (d *decoder) fail(path, format string, args ...any) {
	if d.err != nil {
		return
	}
	found := path
	for found != "" && d.places[found] == (place{}) {
		found = found[:max(0, strings.LastIndexAny(found, ".["))]
	}
	d.err = d.places[found].errorf("%s", strings.TrimPrefix(path+": ", ": ")+fmt.Sprintf(format, args...))
}

func (d *decoder) note(path, text string) {
	if !d.idle {
		d.notes = append(d.notes, path+": "+text)
	}
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func index(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

// isEmpty reports whether n says nothing: it is absent, null, "", [] or {}.
func (n *node) isEmpty() bool { return n == nil || n.text == "" && len(n.items) == 0 }

// decode fills what target points to.
func (d *decoder) decode(n *node, path, rule string, target any) {
	if n != nil {
		d.value(n, path, rule, reflect.ValueOf(target).Elem())
	}
}

func (d *decoder) value(n *node, path, rule string, v reflect.Value) {
	d.places[path] = n.at
	rule, argument, _ := strings.Cut(rule, "=")
	switch {
	case n.kind == null, rule == "ignored":
	case n.kind == quoted && n.text == "" && v.Kind() != reflect.Interface && (rule != "" || v.Kind() != reflect.String):
	case rule == "lacking":
		if !n.isEmpty() && !n.spells(argument) {
			d.note(path, "not supported yet, so it has no effect")
		}
	case rule == "refused":
		if !n.isEmpty() {
			d.fail(path, "%s", argument)
		}
	case v.Type() == reflect.TypeFor[*node]():
		v.Set(reflect.ValueOf(n))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, path, rule+"="+argument, v.Elem())
	case v.Kind() == reflect.Interface:
		d.anything(n, path, v)
	case v.Kind() == reflect.Struct:
		d.fields(n, path, rule == "open", v)
	case v.Kind() == reflect.Map:
		d.entries(n, path, v)
	case v.Kind() == reflect.Slice:
		if d.is(n, list, path) {
			v.Set(reflect.MakeSlice(v.Type(), len(n.items), len(n.items)))
			for i, item := range n.items {
				d.value(item, index(path, i), rule+"="+argument, v.Index(i))
			}
		}
	default:
		d.scalar(n, path, rule, argument, v)
	}
}

// spells reports whether n is these words, as one value or as a list.
func (n *node) spells(words string) bool {
	if n.kind == list {
		return slices.EqualFunc(n.items, strings.Fields(words), (*node).spells)
	}
	return n.kind != section && strings.EqualFold(strings.TrimSuffix(n.text, ".0"), words)
}

func (d *decoder) is(n *node, want kind, path string) bool {
	switch {
	case n.kind == want:
		return true
	case want == list:
		d.fail(path, "must be a list, as in [a, b]")
	default:
		d.fail(path, "must be a section of keys and values")
	}
	return false
}

// A field is where one key of a section goes.
type field struct {
	key, rule string
	value     reflect.Value
}

func fieldsOf(v reflect.Value) (fields []field) {
	for f, value := range v.Fields() {
		if f.Anonymous {
			fields = append(fields, fieldsOf(value)...)
		}
		if f.Name == "_" {
			value = reflect.New(f.Type).Elem()
		}
		keys, rule, _ := strings.Cut(f.Tag.Get("conf"), ",")
		for key := range strings.FieldsSeq(keys) {
			fields = append(fields, field{key, rule, value})
		}
	}
	return fields
}

// keyLike matches what is safe to print as a key. Anything else may be a value
// that slipped into a key's place.
var keyLike = pattern(`^[A-Za-z_. -]{1,32}[0-9]?$`)

// fields decodes one section into several structs. The first to have a key gets it.
func (d *decoder) fields(n *node, path string, open bool, structs ...reflect.Value) {
	if !d.is(n, section, path) {
		return
	}
	var keys []string
	byKey := map[string]field{}
	for _, v := range structs {
		for _, f := range fieldsOf(v) {
			if _, taken := byKey[fold(f.key)]; !taken {
				byKey[fold(f.key)], keys = f, append(keys, f.key)
			}
		}
	}
	seen := map[string]place{}
	for _, item := range n.items {
		if f, ok := byKey[fold(item.key.text)]; ok {
			d.once(seen, f.key, item, path)
			d.value(item, join(path, f.key), f.rule, f.value)
		} else if best, slip := nearest(item.key.text, keys); slip || !open {
			key := join(path, "(this key)")
			if keyLike().MatchString(item.key.text) {
				key = join(path, item.key.text)
			}
			d.places[key] = item.key.at
			d.fail(key, "unknown key; the nearest is %q", best)
		}
	}
}

// once refuses a key that its section has had before.
func (d *decoder) once(seen map[string]place, key string, item *node, path string) {
	if first, repeated := seen[key]; repeated {
		d.places[join(path, key)] = item.key.at
		d.fail(join(path, key), "duplicate key; the first is on line %d", first.line)
	}
	seen[key] = item.key.at
}

// entries decodes a section whose keys are the user's own.
func (d *decoder) entries(n *node, path string, v reflect.Value) {
	if !d.is(n, section, path) {
		return
	}
	v.Set(reflect.MakeMap(v.Type()))
	seen := map[string]place{}
	for _, item := range n.items {
		key, _ := d.text(item.key, path)
		d.once(seen, key, item, path)
		entry := reflect.New(v.Type().Elem()).Elem()
		d.value(item, join(path, item.key.text), "", entry)
		v.SetMapIndex(reflect.ValueOf(key), entry)
	}
}

// anything decodes a JSON value of any shape.
func (d *decoder) anything(n *node, path string, v reflect.Value) {
	var shape any
	switch text, _ := d.text(n, path); {
	case n.kind == section:
		shape = new(map[string]any)
	case n.kind == list:
		shape = new([]any)
	case n.kind == bare && (strings.EqualFold(text, "true") || strings.EqualFold(text, "false")):
		shape = new(bool)
	case n.kind == bare && json.Unmarshal([]byte(text), new(float64)) == nil:
		v.Set(reflect.ValueOf(json.Number(text)))
		return
	default:
		v.Set(reflect.ValueOf(text))
		return
	}
	d.decode(n, path, "", shape)
	v.Set(reflect.ValueOf(shape).Elem())
}

// text returns n with its variables filled in, if all are set.
func (d *decoder) text(n *node, path string) (text string, ok bool) {
	text, unset := expand(n.text)
	if unset != "" && !d.idle {
		d.fail(path, "the environment variable %s is not set", unset)
	}
	return text, unset == ""
}

var truths = map[string]bool{
	"true": true, "yes": true, "on": true, "1": true,
	"false": false, "no": false, "off": false, "0": false,
}

func (d *decoder) scalar(n *node, path, rule, argument string, v reflect.Value) {
	text, ok := d.text(n, path)
	if !ok {
		return
	}
	// Spaces around a value come from pasting, except in these.
	if !strings.HasSuffix(path, "password") && !strings.HasSuffix(path, "prefix") {
		text = strings.TrimSpace(text)
	}
	switch {
	case v.Kind() == reflect.Bool:
		truth, ok := truths[strings.ToLower(text)]
		d.require(ok, path, "must be true or false")
		v.SetBool(truth)
	case v.CanInt():
		number, err := strconv.ParseUint(strings.TrimSuffix(strings.ReplaceAll(text, "_", ""), ".0"), 10, v.Type().Bits()-1)
		d.require(err == nil, path, "must be a whole number, 0 or more")
		v.SetInt(int64(number))
	case v.CanFloat():
		number, err := strconv.ParseFloat(text, 64)
		d.require(err == nil && number >= 0 && number <= math.MaxInt32, path, "must be a number, 0 or more")
		v.SetFloat(number)
	case n.kind == list, n.kind == section, n.kind == bare && (n.text == "true" || n.text == "false"):
		d.fail(path, "must be text, in quotes")
	case rule == "oneof":
		words := strings.Fields(argument)
		if i := slices.IndexFunc(words, func(word string) bool { return fold(word) == fold(text) }); i >= 0 {
			v.SetString(words[i])
		} else {
			d.fail(path, "must be one of %s", strings.Join(words, ", "))
		}
	case rule == "url":
		d.require(isURL(text, "http", "https"), path, "must be a URL that starts with https:// or http://")
		v.SetString(strings.TrimRight(text, "/"))
	default:
		v.SetString(text)
	}
}

func (d *decoder) require(ok bool, path, problem string) {
	if !ok {
		d.fail(path, "%s", problem)
	}
}

func isURL(text string, schemes ...string) bool {
	u, err := url.Parse(text)
	return err == nil && slices.Contains(schemes, u.Scheme) && (u.Host != "" || u.Scheme == "unix")
}
