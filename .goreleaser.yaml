version: 2
project_name: sluice

before:
  hooks:
    - sh -c 'mkdir -p bin/completions && for shell in bash zsh fish; do bin/sluice completion $shell > bin/completions/sluice.$shell; done'

builds:
  - main: ./cmd/sluice
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]

archives:
  - files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/**/*
      - docs/*.md
      - {src: bin/completions/*, dst: completions}

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: A GitOps pipeline runner with a visual editor
    maintainer: The Sluice project
    license: Apache-2.0
    section: devel
    dependencies: ["git (>= 1:2.38)"]
    recommends: [ca-certificates, openssh-client, git-lfs]
    scripts: {postinstall: packaging/postinstall.sh, preremove: packaging/preremove.sh}
    contents:
      - {src: bin/completions/sluice.bash, dst: /usr/share/bash-completion/completions/sluice}
      - {src: bin/completions/sluice.zsh, dst: /usr/share/zsh/vendor-completions/_sluice}
      - {src: bin/completions/sluice.fish, dst: /usr/share/fish/vendor_completions.d/sluice.fish}
      - {src: packaging/sluice.service, dst: /usr/lib/systemd/system/sluice.service}
      - {src: packaging/sluice-worker.service, dst: /usr/lib/systemd/system/sluice-worker.service}
      - {src: packaging/sysusers.conf, dst: /usr/lib/sysusers.d/sluice.conf}
      - {src: packaging/apparmor, dst: /usr/share/sluice/apparmor}
      - {src: LICENSE, dst: /usr/share/doc/sluice/copyright}
      - {src: docs, dst: /usr/share/doc/sluice/manual, type: tree}

checksum:
  name_template: checksums.txt

# make dist names the commit, since GoReleaser reads none in a clone that has no remote.
snapshot:
  version_template: "{{ incpatch .Version }}-dev.{{ .Env.COMMIT }}"

changelog:
  disable: true
release:
  disable: true
