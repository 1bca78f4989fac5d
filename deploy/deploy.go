// Package deploy holds the files for running VikingBot in production, and embeds
// those that the command prints.
package deploy

import _ "embed"

// SlackManifest describes the Slack app, in YAML.
//
//go:embed slack/manifest.yaml
var SlackManifest string
