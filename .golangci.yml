version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, misspell, nolintlint, unconvert, usestdlibvars]
  settings:
    depguard:
      rules:
        compiler:
          files: ["**/compiler/**"]
          deny:
            - {pkg: github.com/alchemy/alchemy/applier, desc: the plan is all that passes between compiler and applier}
            - {pkg: github.com/alchemy/alchemy/internal/cluster, desc: the compiler knows no cluster}
            - {pkg: github.com/alchemy/alchemy/internal/kube$, desc: the compiler knows no cluster}
        applier:
          files: ["**/applier/**", "!$test"]
          deny:
            - {pkg: github.com/alchemy/alchemy/compiler, desc: the plan is all that passes between compiler and applier}
            - {pkg: cuelang.org, desc: the applier knows no CUE}
        printing:
          files: ["!**/cmd/**", "!**/internal/ui/**"]
          deny:
            - {pkg: github.com/alchemy/alchemy/internal/ui, desc: only cmd and internal/ui print}
    forbidigo:
      forbid:
        - {pattern: '^(fmt\.Print.*|print|println|os\.Stdout|os\.Stderr)$', msg: only cmd and internal/ui print}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '(^|/)(cmd/alchemy|internal/ui|internal/bench|internal/release)/|_test\.go$', linters: [forbidigo]}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
