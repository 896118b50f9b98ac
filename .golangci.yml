version: "2"

run:
  tests: true
  timeout: 15m

linters:
  default: none
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errcheck
    - errorlint
    - govet
    - ineffassign
    - misspell
    - nilnesserr
    - nolintlint
    - staticcheck
    - unconvert
    - unused
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        terraform:
          list-mode: lax
          files:
            - "!$test"
            - "!**/internal/provider/**"
            - "!${base-path}/main.go"
          deny:
            - pkg: github.com/hashicorp/terraform
              desc: only internal/provider and main.go know about Terraform
        lab:
          list-mode: lax
          files:
            - "!$test"
            - "!**/internal/lab/**"
            - "!**/internal/acceptance/**"
          deny:
            - pkg: github.com/liveboot/terraform-provider-liveboot/internal/lab
              desc: the emulated rack is no part of the product
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/liveboot/terraform-provider-liveboot

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
