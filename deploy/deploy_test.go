package deploy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"vikingbot/configs"
)

func TestShippedSettingsLoadAndNeedAToken(t *testing.T) {
	t.Setenv("DATABASE_URL", "postgres://vikingbot@postgres/vikingbot")
	t.Setenv("REDIS_URL", "redis://valkey:6379")
	dockerfile, err := os.ReadFile("Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{
		"ov.yaml", "systemd/ov.yaml", "compose/settings/ov.yaml", "compose/settings/ov-replicas.yaml", "kubernetes/single/ov.yaml", "kubernetes/replicas/ov.yaml",
	} {
		t.Setenv("VIKINGBOT_TOKEN", "sesame")
		config, err := configs.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		replicas, port := strings.Contains(path, "replicas"), regexp.MustCompile(`EXPOSE (\d+)`).FindSubmatch(dockerfile)[1]
		if config.Gateway.Token != "sesame" || strconv.Itoa(config.Gateway.Port) != string(port) || len(config.Notes) > 0 ||
			!strings.HasSuffix(filepath.ToSlash(config.DataDir), "/var/lib/vikingbot/bot") || (config.DatabaseURL != "") != replicas || (config.RedisURL != "") != replicas {
			t.Errorf("%s gives %+v", path, config)
		}
		if _ = os.Unsetenv("VIKINGBOT_TOKEN"); loads(path) {
			t.Errorf("%s loads without a token", path)
		}
	}
}

func loads(path string) bool {
	_, err := configs.Load(path)
	return err == nil
}
