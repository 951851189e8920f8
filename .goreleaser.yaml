version: 2
project_name: lumen

env:
  - GOWORK=off

before:
  hooks:
    - make completions

builds:
  - &program
    id: lumen
    binary: lumen
    main: ./cmd/lumen
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/lumen/lumen/internal/platform/buildinfo.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - {<<: *program, id: lumen-catalog, binary: lumen-catalog, main: ./cmd/lumen-catalog}
  - {<<: *program, id: lumen-policy, binary: lumen-policy, main: ./cmd/lumen-policy}
  - {<<: *program, id: lumen-egress, binary: lumen-egress, main: ./cmd/lumen-egress}
  - {<<: *program, id: lumen-github, binary: lumen-github, main: ./cmd/lumen-github}
  - {<<: *program, id: lumen-apis, binary: lumen-apis, main: ./cmd/lumen-apis}
  - {<<: *program, id: lumen-gateway, binary: lumen-gateway, main: ./cmd/lumen-gateway}
  - {<<: *program, id: lumen-console, binary: lumen-console, main: ./cmd/lumen-console}

# All the programs share an archive, since lumen dev looks for the services beside itself.
archives:
  - name_template: "lumen_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files:
      - README*
      - LICENSE*
      - docs
      - deploy/helm
      - deploy/postgres/roles.sql
      - {src: bin/completions/*, dst: completions}

checksum:
  name_template: checksums.txt

release:
  draft: true
  prerelease: auto
