version: "2"
linters:
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usetesting
    - wastedassign
  settings:
    staticcheck:
      # Messages quote the product's names and sentences, capitals included.
      checks: [all, -ST1005]
    nolintlint:
      require-specific: true
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
