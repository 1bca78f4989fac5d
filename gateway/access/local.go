package access

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// WhyNotLocal says what shows that a request was made by or for someone other
// than a program on this machine. It is empty if nothing does.
func WhyNotLocal(r *http.Request) string {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	switch {
	case !IsLoopback(r.RemoteAddr):
		return "comes from another machine"
	case !IsLoopback(r.Host):
		return "names another Host"
	case origin != "" && origin != "http://"+r.Host, site != "" && site != "none" && site != "same-origin":
		return "comes from another site's page"
	}
	for name := range r.Header {
		if name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			return "came through a proxy"
		}
	}
	return ""
}

// IsLoopback takes a host, with or without a port.
func IsLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
