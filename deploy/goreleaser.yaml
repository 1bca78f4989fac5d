# From the repository's root: goreleaser release -f deploy/goreleaser.yaml --clean
version: 2
project_name: vikingbot

before:
  hooks:
    - go test ./cmd/vikingbot -run TestEveryReleasedFormatUpgrades -release

builds:
  - main: ./cmd/vikingbot
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X vikingbot/internal/build.Version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs
      - configs/examples
      - deploy/prometheus
      - deploy/slack
      - deploy/systemd

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  draft: true
