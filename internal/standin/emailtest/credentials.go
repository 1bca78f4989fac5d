package emailtest

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"vikingbot/internal/standin"
)

// A certificate is self-signed, for 127.0.0.1.
type certificate struct {
	config        *tls.Config
	file, keyFile string
}

func newCertificate(tb testing.TB) certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	standin.Must(tb, err)
	template := &x509.Certificate{
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName = AuthservID
	public, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	standin.Must(tb, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	standin.Must(tb, err)

	dir := tb.TempDir()
	c := certificate{
		config:  &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{public}, PrivateKey: key}}},
		file:    filepath.Join(dir, "certificate.pem"),
		keyFile: filepath.Join(dir, "key.pem"),
	}
	standin.Must(tb, os.WriteFile(c.file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public}), 0o600))
	standin.Must(tb, os.WriteFile(c.keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return c
}

func (s *Server) serveTokens() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		client, _, _ := r.BasicAuth()
		if cmp.Or(client, r.PostFormValue("client_id")) != ClientID ||
			r.PostFormValue("grant_type") != "refresh_token" || r.PostFormValue("refresh_token") != RefreshToken {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error":"invalid_grant"}`)
			return
		}
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, accessToken)
	}))
	s.tb.Cleanup(server.Close)
	s.TokenURL = server.URL
}

// xoauth2 is the server's side of the SASL mechanism. As at Gmail, a bad token
// is answered with a challenge, and refused only after the client's reply.
type xoauth2 struct {
	accept     func()
	refusal    error
	challenged bool
}

func (x *xoauth2) Next(response []byte) (challenge []byte, done bool, err error) {
	switch {
	case x.challenged:
		return nil, true, x.refusal
	case response == nil:
		return nil, false, nil
	case string(response) == "user="+Address+"\x01auth=Bearer "+accessToken+"\x01\x01":
		x.accept()
		return nil, true, nil
	}
	x.challenged = true
	return []byte(`{"status":"401","schemes":"bearer"}`), false, nil
}
