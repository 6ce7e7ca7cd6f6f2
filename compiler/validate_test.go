package compiler_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	cueyaml "cuelang.org/go/encoding/yaml"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/source/limit"
)

// beyondStockCUE finds the stacks that need Alchemy to read them.
var beyondStockCUE = regexp.MustCompile(`(?m)^(include|kinds|%YAML)\b`)

var stockSchema = sync.OnceValue(func() cue.Value {
	text, _ := compiler.Schema(context.Background(), "", "cue")
	return cuecontext.New().CompileBytes(text).LookupPath(cue.ParsePath("#Stack"))
})

// stockCUE checks the stack in a folder as `cue vet -c` does, with the schema that `alchemy init --cue` writes.
func stockCUE(t *testing.T, dir string) error {
	t.Helper()
	for _, name := range []string{"alchemy.yaml", "alchemy.json"} {
		if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			file, err := cueyaml.Extract(name, data)
			if err != nil {
				return err
			}
			return stockSchema().Unify(cuecontext.New().BuildFile(file)).Validate(cue.Concrete(true))
		}
	}
	started := t.TempDir()
	if _, err := compiler.Init(started, true); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(filepath.Join(dir, "cue.mod"), os.DirFS(filepath.Join(started, "cue.mod"))); err != nil {
		t.Fatal(err)
	}
	return plainCUE(dir)
}

// The stock cue binary and vet both refuse what is wrong within a stack's own fields.
func TestStockCUERefusesToo(t *testing.T) {
	stacks := map[string]string{
		"cluster: {sandbox: a, context: b}\n" + head + "  {}\n":                                                 "cannot go with context",
		cueHead + `resources: a: {kind: "Deployment", image: "a", replicas: 2, autoscale: max: 3}`:              "cannot go with autoscale",
		cueHead + "resources: [_]: image?: !~\":latest$\"\n" + `resources: a: {kind: "Job", image: "a:latest"}`: "out of bound",
		cueHead + `resources: a: {kind: "Job", image: "a", imgae: "b"}`:                                         "unknown field",
	}
	for resource, words := range map[string]string{
		"{kind: Deployment, image: a, replicas: 2, autoscale: {max: 3}}":   "cannot go with autoscale",
		"{kind: Deployment, image: a, autoscale: {min: 4, max: 3}}":        "must be at least min",
		"{kind: Deployment, image: a, port: false, serviceType: NodePort}": "no effect without a Service",
		"{kind: Deployment, image: a, ports: {http: 80}}":                  "name of the main port",
		"{kind: Deployment}":                                       "needs an image",
		"{kind: Job, image: a, context: .}":                        "cannot go with image",
		"{kind: Job, context: .}":                                  "needs a registry",
		"{kind: Job, image: a, dockerfile: b}":                     "no effect without context",
		"{kind: Job, image: a, suspend: true}":                     "no effect without schedule",
		"{kind: Job, image: a, identity: {managedPolicyArns: []}}": "needs an EKS cluster",
	} {
		stacks[head+"  a: "+resource+"\n"] = words
	}
	for text, words := range stacks {
		refused(t, text, compiler.Options{}, words)
		if stockCUE(t, folder(t, text)) == nil {
			t.Errorf("stock CUE takes\n%s", text)
		}
	}
}

func TestClosedDefinitionNeedsNoRef(t *testing.T) {
	b := build(t, cueHead+`#App: {kind: "Deployment", image: string, env: [string]: string}
resources: a: #App & {image: "a"}
resources: a: env: X: "1"
`)
	b.want("Deployment/a", "CONTAINER.env.1", `{"name":"X","value":"1"}`)
}

const cueRuled = cueHead + `
resources: [_]: image?: !~":latest$"
resources: [_]: replicas?: <=5
params: tag: string | *"1"
#App: {kind: "Deployment", image: string, replicas?: int, args?: [...string], env: N: int | *1, autoscale?: _, minReadySeconds?: int
	if replicas != _|_ if replicas > 3 {minReadySeconds!: int}
}
resources: {
	web: #App & {image: "web:${params.tag}", replicas: 2, args: ["a"]}
	api: #App & {image: "api:\(params.tag)"}
	same: #App & {image: web.image}
}
`

func TestConstraintsHoldInEveryStage(t *testing.T) {
	stage := func(overrides string) string { return cueRuled + "stages: prod: " + overrides + "\n" }
	prod := compiler.Options{Stage: "prod"}
	for overrides, words := range map[string]string{
		`resources: web: image: "a:latest"`:                 `resources.web.image: invalid value "a:latest" (out of bound !~":latest$")`,
		`resources: new: {kind: "Job", image: "a:latest"}`:  `resources.new.image: invalid value "a:latest"`,
		`params: tag: "latest"`:                             `resources.api.image: invalid value "api:latest"`,
		`resources: web: {replicas: 6, minReadySeconds: 1}`: "resources.web.replicas: invalid value 6",
		`resources: web: replicas: 4`:                       `resources.web: the field "minReadySeconds" is required`,
		`resources: web: port: 80`:                          "resources.web.port: field not allowed",
		`resources: web: env: N: "a"`:                       "resources.web.env.N:",
	} {
		build(t, stage(overrides), compiler.Options{})
		refused(t, stage(overrides), prod, words)
	}
	diags := refused(t, stage(`resources: web: image: "a:latest"`), prod, "the rule is at")
	equal(t, len(diags), 1)
	equal(t, diags[0].Line, `stages: prod: resources: web: image: "a:latest"`)
	refused(t, strings.Replace(cueRuled, `\(params.tag)`, "1", 1), compiler.Options{Set: []string{"tag=latest"}}, `resources.web.image: invalid value "web:latest"`)

	// A stage still replaces and removes the package's values.
	b := build(t, stage(`resources: web: {image: "b:2", replicas: null, autoscale: max: 3, args: ["b", "c"], env: N: 2}`), prod)
	b.want("Deployment/web", "CONTAINER.image", `"b:2"`)
	b.want("Deployment/web", "CONTAINER.args", `["b","c"]`)
	b.want("Deployment/web", "spec.replicas", "null")
	b.want("Deployment/same", "CONTAINER.image", `"web:1"`)
}

func TestConstraintsHoldForDefaultsAndIncludedFiles(t *testing.T) {
	const rule = cueHead + "resources: [_]: replicas?: >=2\n"
	refused(t, rule+`resources: a: {kind: "Deployment", image: "a"}`, compiler.Options{}, "resources.a.replicas: the default breaks a rule")
	build(t, rule+`resources: a: {kind: "Deployment", image: "a", autoscale: max: 3}`)
	refused(t, rule+"include: [\"a.yaml\"]\n-- a.yaml --\nresources:\n  a: {kind: Deployment, image: a, replicas: 1}\n", compiler.Options{},
		"a.yaml:2:45: resources.a.replicas: invalid value 1")
}

func TestForbiddenFieldNamesItsResource(t *testing.T) {
	const text = cueHead + "resources: [_]: retain?: _|_\n" + `resources: a: {kind: "Job", image: "a"}` + "\nstages: prod: resources: a: retain: true\n"
	build(t, text)
	refused(t, text, compiler.Options{Stage: "prod"}, "resources.a.retain: is not allowed")
}

func TestCUEPastALimit(t *testing.T) {
	t.Setenv(limit.MemoryVariable, "200")
	for name, text := range map[string]string{
		"a string that doubles": "_a0: \"0123456789\"\n" + chain(60, "_a%[1]d: _a%[2]d + _a%[2]d\n") + "params: a: len(_a60)\nresources: {}\n",
		"a long sum":            "params: a: " + strings.Repeat("1+", 1<<20) + "1\nresources: {}\n",
	} {
		t.Run(name, func(t *testing.T) {
			diags := refused(t, cueHead+text, compiler.Options{}, "evaluating the CUE: went past the limit")
			equal(t, len(diags), 1)
			equal(t, len(diags[0].Error()) < 600, true)
		})
	}
}
