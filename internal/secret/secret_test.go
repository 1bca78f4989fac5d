package secret_test

import (
	"strings"
	"testing"

	"vikingbot/internal/secret"
)

// filler makes a credential that was never issued.
func filler(length int) string { return strings.Repeat("aB3xQ9", 20)[:length] }

func TestCredentialsAreTakenOut(t *testing.T) {
	for _, c := range []struct{ before, credential, after string }{
		{"use ", "vbk_" + strings.ToLower(filler(10)+"_"+filler(26)), " here"},
		{"(", "sk-ant-api03-" + filler(90), ")."},
		{"", "sk-proj-" + filler(48), "."},
		{"密钥是", "ghp_" + filler(36), "。"},
		{"", "github_pat_" + filler(60), ""},
		{"", "xoxb-1234-5678-" + filler(24), ""},
		{"", "sk_live_" + filler(24), ""},
		{"", "AIza" + filler(35), ""},
		{"id ", "AKIA" + strings.ToUpper(filler(16)), ","},
		{"aws_secret_access_key = ", filler(20) + "/" + filler(19), "\nregion = eu"},
		{"", "eyJ" + filler(20) + "." + filler(30) + "." + filler(20), " expired"},
		{"https://api.telegram.org/bot", "123456789:AA" + filler(33), "/getMe"},
		{"", "M" + filler(24) + ".G" + filler(5) + "." + filler(38), ""},
		{"https://hooks.slack.com/services/", "T000/B000/" + filler(24), ""},
		{"postgres://app:", "p@ss-word", "@db.example/app"},
		{"redis://:", "opensesame", "@cache:6379"},
		{"https://maps.example/?z=1&key=", filler(30), "&q=x"},
		{"Authorization: Bearer ", filler(32), "\nAccept: */*"},
		{"Authorization: Basic ", "dXNlcjpwYXNzd29yZA==", ""},
		{"curl -s -u admin:", "opensesame", " https://example.com"},
		{"export DB_PASSWORD=", "opensesame", "\r\n"},
		{`{"client_secret": "`, "open sesame", `"}`},
		{"password := '", "letmein", "'"},
		{"  apiKey: ", filler(20), "\n  retries: 3"},
		{"mysql --password=", "opensesame", " app"},
		{"the password is ", "hunter2!", " for now"},
		{"deploy --token ", filler(20), " --prod"},
		{"key:\n", "-----BEGIN OPENSSH PRIVATE KEY-----\n" + filler(70) + "\n-----END OPENSSH PRIVATE KEY-----", "\nthanks"},
		{"cut short: ", "-----BEGIN RSA PRIVATE KEY-----\n" + filler(64), ""},
	} {
		want := c.before + secret.Mark + c.after
		if got := secret.Redact(c.before + c.credential + c.after); got != want {
			t.Errorf("got %q, want %q", got, want)
		} else if again := secret.Redact(got); again != want {
			t.Errorf("a second pass made %q of %q", again, want)
		}
	}
	if got := secret.Redact("it is plain, I said", "plain", ""); got != "it is [secret], I said" {
		t.Errorf("a known one: %q", got)
	}
}

func TestCodeAndProseAreLeft(t *testing.T) {
	for _, text := range []string{
		"The token expires after an hour, and the password is required.",
		"token := os.Getenv(\"GITHUB_TOKEN\")",
		"password = form.password",
		"max_tokens: 128000",
		"API_KEY=${API_KEY} DB_PASSWORD=$PASS token: \"<your token>\"",
		"func check(token string, secret []byte) error",
		"see https://example.com:8443/a@b and commit 3f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39",
		"the task-runner-configuration-file and sk-learn-is-a-python-library",
		"Basic authentication, or a bearer certificate",
		"private_key: /etc/ssl/key2.pem",
	} {
		if got := secret.Redact(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}
