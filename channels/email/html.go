package email

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"vikingbot/internal/document"
	"vikingbot/internal/lazy"
)

const unreadableHTML = "[this mail's HTML cannot be read]"

// visibleText is what a person sees of an HTML part, as Markdown.
func visibleText(source string) string {
	page, err := document.ParseHTML(strings.NewReader(source), document.KeepEmphasis)
	if err != nil {
		return unreadableHTML
	}
	readSheet(page).prune(page, look{color: "#000000", background: "#ffffff"})
	text, err := document.Markdown(page)
	if err != nil {
		return unreadableHTML
	}
	return strings.ReplaceAll(text, "\u00a0", " ")
}

// A style holds the CSS properties that can hide text, by name.
type style map[string]string

var concealing = []string{
	"display", "visibility", "opacity", "mso-hide", "overflow", "height", "max-height", "width", "max-width",
	"left", "top", "text-indent", "font-size", "color", "background", "background-color",
}

func (s style) add(declarations string) {
	if strings.ContainsAny(declarations, "*<>") {
		declarations = cssComment().ReplaceAllString(declarations, "")
	}
	for declaration := range strings.SplitSeq(lower(declarations), ";") {
		name, value, _ := strings.Cut(declaration, ":")
		if name = strings.TrimSpace(name); slices.Contains(concealing, name) {
			s[name] = strings.TrimSuffix(strings.Join(strings.Fields(value), ""), "!important")
		}
	}
}

// below reports whether a property is a number under limit, whatever its unit.
func (s style) below(name string, limit float64) bool {
	if s[name] == "" {
		return false
	}
	number, err := strconv.ParseFloat(strings.TrimRight(s[name], "abcdefghijklmnopqrstuvwxyz%"), 64)
	return err == nil && number < limit
}

// removes reports whether nothing inside an element can show.
func (s style) removes() bool {
	collapsed := s.below("height", 1.1) || s.below("max-height", 1.1) || s.below("width", 1.1) || s.below("max-width", 1.1)
	return s["display"] == "none" || s["mso-hide"] == "all" || s.below("opacity", 0.05) || collapsed && s["overflow"] == "hidden" ||
		s.below("left", -500) || s.below("top", -500) || s.below("text-indent", -500)
}

// A sheet holds a page's styles by selector. Only those for one tag, class or ID apply.
type sheet map[string]style

var (
	cssComment = lazy.Regexp(`(?s)/\*.*?\*/|<!--|-->`)
	// cssRule matches a rule, or else a block of rules for some other screen.
	cssRule = lazy.Regexp(`@[^{};]*\{(?:[^{}]*\{[^{}]*\})*[^{}]*\}|([^{};@]+)\{([^{}]*)\}`)
)

func readSheet(page *html.Node) sheet {
	rules := sheet{}
	for n := range page.Descendants() {
		if n.Type != html.TextNode || n.Parent.Data != "style" {
			continue
		}
		for _, rule := range cssRule().FindAllStringSubmatch(cssComment().ReplaceAllString(n.Data, ""), -1) {
			declared := style{}
			declared.add(rule[2])
			for selector := range strings.SplitSeq(lower(rule[1]), ",") {
				if selector = strings.TrimSpace(selector); rules[selector] == nil {
					rules[selector] = style{}
				}
				maps.Copy(rules[selector], declared)
			}
		}
	}
	return rules
}

func (rules sheet) styleOf(n *html.Node) style {
	s := style{"color": lower(attribute(n, "color")), "background": lower(attribute(n, "bgcolor"))}
	maps.Copy(s, rules[n.Data])
	for class := range strings.FieldsSeq(lower(attribute(n, "class"))) {
		maps.Copy(s, rules["."+class])
		maps.Copy(s, rules[n.Data+"."+class])
	}
	maps.Copy(s, rules["#"+lower(attribute(n, "id"))])
	s.add(attribute(n, "style"))
	return s
}

// A look is what an element inherits.
type look struct {
	color, background string
	tiny, invisible   bool
}

func (l look) with(s style) look {
	l.color = cmp.Or(colour(s["color"]), l.color)
	if background := colour(cmp.Or(s["background-color"], s["background"])); background != "transparent" {
		l.background = cmp.Or(background, l.background)
	}
	switch size := s["font-size"]; strings.TrimLeft(size, "0123456789.") {
	case "px", "pt":
		l.tiny = s.below("font-size", 3)
	case "", "em", "%", "inherit":
		l.tiny = l.tiny || s.below("font-size", 0.2)
	default:
		l.tiny = s.below("font-size", 0.2)
	}
	if visibility := s["visibility"]; visibility != "" {
		l.invisible = visibility != "visible"
	}
	return l
}

func (l look) hidden() bool {
	return l.tiny || l.invisible || l.color == l.background || l.color == "transparent"
}

// colour gives the usual spellings of white, black and nothing one form.
func colour(value string) string {
	switch {
	case value == "white" || value == "#fff" || value == "rgb(255,255,255)":
		return "#ffffff"
	case value == "black" || value == "#000" || value == "rgb(0,0,0)":
		return "#000000"
	case value == "inherit" || value == "initial" || value == "unset":
		return ""
	case strings.HasPrefix(value, "rgba(") && strings.HasSuffix(value, ",0)"):
		return "transparent"
	}
	return value
}

// prune removes what a reader does not see, and signatures, and turns into
// text the links that Markdown would only clutter.
func (rules sheet) prune(parent *html.Node, inherited look) {
	for _, n := range slices.Collect(parent.ChildNodes()) {
		if n.Type == html.TextNode && inherited.hidden() {
			parent.RemoveChild(n)
		}
		if n.Type != html.ElementNode {
			continue
		}
		s := rules.styleOf(n)
		if s.removes() || isUnspoken(n) {
			parent.RemoveChild(n)
			continue
		}
		n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "title" })
		rules.prune(n, inherited.with(s))
		if href := attribute(n, "href"); n.Data == "a" && (n.FirstChild == nil || n.FirstChild.Data == href || strings.HasPrefix(href, "mailto:")) {
			n.Data = "span"
		}
	}
}

func isUnspoken(n *html.Node) bool {
	class := attribute(n, "class")
	return slices.Contains([]string{"img", "svg", "template", "title", "object"}, n.Data) ||
		slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "hidden" }) ||
		class == "gmail_signature" || class == "moz-signature"
}

func attribute(n *html.Node, name string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return n.Attr[i].Val
	}
	return ""
}
