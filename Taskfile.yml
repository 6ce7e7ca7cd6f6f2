version: "3"

tasks:
  build:
    desc: Build bin/alchemy
    cmds:
      - go build -o bin/ ./cmd/alchemy

  test:
    desc: Run every test (flags for go test go after --)
    cmds:
      - go test -timeout 25m {{.CLI_ARGS}} ./...

  lint:
    desc: Run golangci-lint and go vet
    cmds:
      - golangci-lint run ./...
      - go vet ./...

  docs:
    desc: Regenerate docs/reference and docs/plan.svg
    env: {UPDATE_GOLDEN: "1"}
    cmds:
      - go test -count=1 -run '^TestDocs(Commands|StackFile|PlanPicture)$' ./cmd/alchemy ./internal/dev/docs

  bench:
    desc: Measure Alchemy beside kubectl, Helm and helmfile (task bench -- -help lists the flags)
    cmds:
      - go run ./internal/dev/bench {{.CLI_ARGS}}

  release:
    desc: Write archives and checksums to dist/ (task release -- -version v1.2.3)
    cmds:
      - go run ./internal/dev/release {{.CLI_ARGS}}
