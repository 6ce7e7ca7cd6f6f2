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
            - {pkg: github.com/alchemy/alchemy/internal/k8s/kube$, desc: the compiler knows no cluster}
        applier:
          files: ["**/applier/**", "!$test"]
          deny:
            - {pkg: github.com/alchemy/alchemy/compiler, desc: the plan is all that passes between compiler and applier}
            - {pkg: cuelang.org, desc: the applier knows no CUE}
        pure:
          files: ["**/applier/internal/{model,wanted,keep,diff,late,selection,render,passwords,preserve,lookups,namespaces,check,owners}/*.go"]
          deny:
            - {pkg: github.com/alchemy/alchemy/applier/internal/clusters, desc: &pure "this package works on values, and sends no request"}
            - {pkg: github.com/alchemy/alchemy/applier/internal/neighbours, desc: *pure}
            - {pkg: github.com/alchemy/alchemy/applier/internal/observe, desc: *pure}
            - {pkg: github.com/alchemy/alchemy/applier/internal/ssa, desc: *pure}
            - {pkg: github.com/alchemy/alchemy/applier/internal/report, desc: *pure}
            - {pkg: github.com/alchemy/alchemy/internal/cluster/fleet, desc: *pure}
            - {pkg: github.com/alchemy/alchemy/internal/rollout$, desc: *pure}
            - {pkg: github.com/alchemy/alchemy/internal/rollout/watch, desc: *pure}
            - {pkg: github.com/alchemy/alchemy/internal/rollout/logs, desc: *pure}
            - {pkg: github.com/alchemy/alchemy/internal/rollout/undo, desc: *pure}
        values:
          files: ["**/applier/internal/{model,list,parallel,report}/*.go"]
          deny:
            - {pkg: github.com/alchemy/alchemy/applier/internal/wanted, desc: &values "the stages build on this package"}
            - {pkg: github.com/alchemy/alchemy/applier/internal/keep, desc: *values}
            - {pkg: github.com/alchemy/alchemy/applier/internal/late, desc: *values}
        read-only:
          files: ["**/applier/internal/{model,wanted,keep,diff,late,selection,render,preserve,namespaces,check,owners,resolve,observe,advise,drift,neighbours,clusters,cascade,ssa}/*.go"]
          deny:
            - {pkg: github.com/alchemy/alchemy/applier/internal/guard, desc: &read-only "only execute writes the state and deletes"}
            - {pkg: github.com/alchemy/alchemy/applier/internal/journal, desc: *read-only}
        sends-no-body:
          files: ["**/applier/internal/{resolve,render,advise,drift,cascade,guard,journal,history,neighbours,clusters}/*.go"]
          deny:
            - {pkg: github.com/alchemy/alchemy/applier/internal/ssa, desc: "only observe and execute send a body"}
        stages:
          files: ["**/applier/internal/*/*.go", "!$test"]
          deny:
            - {pkg: github.com/alchemy/alchemy/applier/internal/resolve, desc: &stages "only the pipeline joins one stage to the next"}
            - {pkg: github.com/alchemy/alchemy/applier/internal/observe, desc: *stages}
            - {pkg: github.com/alchemy/alchemy/applier/internal/diff, desc: *stages}
            - {pkg: github.com/alchemy/alchemy/applier/internal/advise, desc: *stages}
            - {pkg: github.com/alchemy/alchemy/applier/internal/drift, desc: *stages}
            - {pkg: github.com/alchemy/alchemy/applier/internal/execute, desc: *stages}
            - {pkg: github.com/alchemy/alchemy/applier/internal/history, desc: *stages}
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^(fmt\.Print.*|print|println|os\.Stdout|os\.Stderr)$', msg: only cmd prints}
        - {pattern: '^kube\.Client\.Delete$', msg: only the guard deletes}
        - {pattern: '^kube\.Client\.(Apply|ApplyWhole|Create|Update|Patch|PatchStatus|SetManagers)$', msg: only ssa writes an object}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: '(^|/)(cmd/alchemy|internal/dev/bench|internal/dev/release)/|_test\.go$', linters: [forbidigo]}
      - {path-except: '(^|/)applier/', linters: [forbidigo], text: only the guard|only ssa}
      - {path: applier/internal/guard/delete\.go, linters: [forbidigo], text: only the guard}
      - {path: applier/internal/guard/detach\.go, linters: [forbidigo], text: only ssa}
      - {path: applier/internal/ssa/, linters: [forbidigo], text: only ssa}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
