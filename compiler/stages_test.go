package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/schema"
)

const staged = `
name: ${params.product}
namespace: ${stack.name}-${stack.stage}
cluster: {context: dev, registry: example.com}
params: {product: shop, tag: "2.9", replicas: 2, debug: true, host: "${stack.stage}.${stack.name}.test", args: [a]}
stages:
  prod:
    params: {replicas: 5, debug: false}
    cluster: {context: null, eks: {name: "${stack.stage}"}}
    state: {namespace: states}
    resources:
      web: {args: null}
      extra: {kind: Job, image: extra}
  pr-*: {params: {replicas: 1}}
  pr-big-*: {params: {replicas: 9}}
  empty:
resources:
  debug: {kind: Job, image: debug, enabled: "${params.debug}"}
  web:
    kind: Deployment
    image: web:${params.tag}
    replicas: ${params.replicas}
    args: ${params.args}
    env: {HOST: "${params.host}"}
    dependsOn: [debug]
`

func TestStages(t *testing.T) {
	for stage, replicas := range map[string]string{"": "2", "default": "2", "empty": "2", "prod": "5", "pr-7": "1", "pr-big-7": "9"} {
		build(t, staged, compiler.Options{Stage: stage}).want("Deployment/web", "spec.replicas", replicas)
	}
	prod := build(t, staged, compiler.Options{Stage: "prod"})
	cluster := schema.Connection{EKS: schema.EKS{Name: "prod"}, Registry: "example.com"}
	equal(t, prod.plan.Stack, schema.Stack{Name: "shop", Stage: "prod", Dir: prod.plan.Dir, Staged: true, Cluster: cluster, State: schema.StateLocation{Namespace: "states", Cluster: cluster}})
	equal(t, prod.resource("extra").Cluster, cluster)
	equal(t, len(prod.plan.Resources), 2)
	equal(t, len(prod.resource("web").DependsOn), 0)
	prod.want("Deployment/web", "metadata.namespace", `"shop-prod"`)
	prod.want("Deployment/web", "CONTAINER.args", "null")
	prod.want("Deployment/web", "CONTAINER.env.0.value", `"prod.shop.test"`)

	refused(t, staged, compiler.Options{Stage: "prd"}, `unknown stage "prd": the stages are default, empty, pr-*, pr-big-*, prod`)
	refused(t, staged, compiler.Options{Stage: "pr-A.b"}, "lower-case letters")
	equal(t, build(t, head+"  {}\n", compiler.Options{Stage: "any"}).plan.Stage, "any")
}

func TestSet(t *testing.T) {
	b := build(t, staged, compiler.Options{Stage: "prod", Set: []string{"tag=1.10", "replicas=7", "host=${web.url}=x", "debug=true"}})
	b.want("Deployment/web", "CONTAINER.image", `"web:1.10"`)
	b.want("Deployment/web", "spec.replicas", "7")
	b.want("Deployment/web", "CONTAINER.env.0.value", `"${web.url}=x"`)
	equal(t, encode(b.resource("web").DependsOn), `["debug"]`)
	build(t, staged, compiler.Options{Set: []string{"args=[b, 1.10]"}}).want("Deployment/web", "CONTAINER.args", `["b","1.10"]`)
	for set, words := range map[string]string{
		"replica=1": `did you mean "replicas"`, "replicas=many": "must be a number", "replicas=": "must be a number", "debug=1": "true or false", "tag": "name=value",
	} {
		refused(t, staged, compiler.Options{Set: []string{set}}, words)
	}
}

func TestReferencesOutsideResources(t *testing.T) {
	for top, words := range map[string]string{
		"name: a\nnamespace: ${secret.NS}":                         "cannot be used here",
		"name: a\nparams: {a: '${web.url}'}":                       "cannot be used here",
		"name: a\nparams: {a: '${params.b}', b: ['${params.a}']}":  "this param needs its own value",
		"name: ${params.a}\nparams: {a: '${stack.name}'}":          "needs the name",
		"name: a\nnamespace: x${params.a}\nparams: {a: [1]}":       "cannot go inside text",
		"name: a\nstages: {prod: {name: b}}":                       "stages.prod.name: unknown field",
		"name: a\ncluster: {eks: {name: a, regoin: eu-west-1}}":    `did you mean "region"`,
		"name: a\nstate: {cluster: {sandbox: a, kubeconfig: b}}\n": "cannot go with kubeconfig",
	} {
		equal(t, len(refused(t, top+"\nresources: {}\n", compiler.Options{}, words)), 1)
	}
}

const cueStaged = cueHead + `
params: {replicas: int & <10 | *1, tag: string | *"2.9", twice: replicas * 2, fixed: "a"}
stages: prod: {params: replicas: 3, resources: web: minReadySeconds: 4}
resources: web: {kind: "Deployment", image: "web:\(params.tag)", replicas: params.twice, env: STAGE: stack.stage}
if params.replicas > 1 {
	resources: warm: {kind: "Job", image: resources.web.ref.image}
}
`

func TestCUEComputesWithParams(t *testing.T) {
	equal(t, len(build(t, cueStaged+"stack: stage: string\n").plan.Resources), 1)
	b := build(t, cueStaged, compiler.Options{Stage: "prod", Set: []string{"tag=1.10"}})
	b.want("Deployment/web", "spec.replicas", "6")
	b.want("Deployment/web", "spec.minReadySeconds", "4")
	b.want("Deployment/web", "CONTAINER.env.1.value", `"prod"`)
	b.want("Job/warm", "CONTAINER.image", `"web:1.10"`)
	build(t, cueStaged, compiler.Options{Set: []string{"tag=${a.b}"}}).want("Deployment/web", "CONTAINER.image", `"web:${a.b}"`)
	refused(t, cueStaged, compiler.Options{Set: []string{"fixed=b"}}, "int | *2")
	refused(t, cueStaged, compiler.Options{Set: []string{"replicas=11"}}, "out of bound <10")
}

func TestCUEParamWithNoDefault(t *testing.T) {
	const text = cueHead + "params: {tag: string, more: bool}\nresources: a: {kind: \"Job\", image: \"a:\\(params.tag)\"}\nif params.more {resources: b: {kind: \"Job\", image: \"b\"}}\n"
	refused(t, text, compiler.Options{}, "params.tag: has no value")
	b := build(t, text, compiler.Options{Set: []string{"tag=1.10", "more=true"}})
	b.want("Job/a", "CONTAINER.image", `"a:1.10"`)
	equal(t, len(b.plan.Resources), 2)
}

// A resource that CUE cannot decide on must never be taken for one that has left the stack.
func TestCUEUndecidedResources(t *testing.T) {
	for _, text := range []string{
		"_on: bool\nresources: a: {kind: \"Job\", image: \"a\"}\nif _on {resources: b: {kind: \"Job\", image: \"b\"}}\n",
		"_on: bool\nresources: {a: {kind: \"Job\", image: \"a\"}, if _on {b: {kind: \"Job\", image: \"b\"}}}\n",
		"_all: {}\nresources: {a: {kind: \"Job\", image: \"a\"}, for x in _all.apps {(x): {kind: \"Job\", image: \"b\"}}}\n",
		"_on: bool\nresources: a: {kind: \"Job\", image: \"a\", env: {A: 1, if _on {B: 2}}}\n",
		"_on: bool\nresources: a: {kind: \"Job\", image: \"a\", args: [1, if _on {2}]}\n",
		"resources: a: {kind: \"Job\", image: \"a\", env: {A: 1, B!: string}}\n",
	} {
		t.Log(text)
		refused(t, cueHead+text, compiler.Options{}, "alchemy.cue:")
	}
}

func TestCUEModule(t *testing.T) {
	dir := folder(t, `-- cue.mod/module.cue --
module: "example.com/shop"
language: version: "v0.16.0"
-- lib/lib.cue --
package lib

import "github.com/alchemy/alchemy/schema"

#App: schema.#Deployment & {image: "app", env: A: "a", ...}
#Closed: {kind: "Job", image: string}
-- deploy/a.cue --
package shop

import "github.com/alchemy/alchemy/schema"

schema.#Stack
name: "shop"
-- deploy/b.cue --
package shop

import "example.com/shop/lib"

resources: api: lib.#App & {env: B: 1.10}
resources: job: lib.#Closed & {image: "job"}
resources: next: lib.#Closed & {image: resources.job.ref.image}
resources: web: lib.#App & {env: B: resources.api.ref.url}
`)
	b := buildPath(t, dir+"/deploy", compiler.Options{})
	b.want("Deployment/api", "CONTAINER.env.1.value", `"1.10"`)
	b.want("Deployment/web", "CONTAINER.env.1.value", `"http://api.default.svc:8080"`)
	b.want("Job/next", "CONTAINER.image", `"job"`)
	owners, err := compiler.Owners(t.Context(), []string{dir + "/deploy/a.cue", dir + "/deploy/b.cue"})
	equal(t, err, nil)
	equal(t, len(owners), 1)
}

func TestLocateIgnoresResources(t *testing.T) {
	for _, text := range []string{
		"stages: {prod: {resources: {nope: {a: 1}}}}\nstate: {namespace: '${stack.stage}'}\n" + head + "  web: {kind: Nope, a: 1, a: 2}\n",
		"name: shop\nstate: {namespace: prod}\n",
		"name: shop\nstate: {namespace: prod}\ninclude: [a.yaml, gone.yaml]\n-- a.yaml --\nresources: [\n",
		cueStaged + "state: namespace: stack.stage\n",
		cueStaged + "state: namespace: stack.stage\nresources: api: image: nope\n",
		cueStaged + "state: namespace: stack.stage\nstages: prod: resources: web: replicas: len(resources.web.image)\nresources: web: port: 1 & 2\n",
		cueHead + "state: namespace: \"prod\"\nresources: web: {kind: \"Job\", image: 1 & 2}\n",
		strings.Replace(cueHead, "import", "import \"strings\"\nimport", 1) + "state: namespace: \"prod\"\nresources: web: image: strings.ToLower(nope)\n",
	} {
		stack, err := compiler.Locate(t.Context(), folder(t, text), compiler.Options{Stage: "prod"})
		equal(t, err, nil)
		equal(t, stack.Name+" "+stack.Stage+" "+stack.State.Namespace, "shop prod prod")
	}
	// With a misspelt cluster, destroy would go to the wrong one.
	for _, text := range []string{"clustr: {context: a}\n" + head + "  {}\n", cueHead + "cluster: context: 1 & 2\n"} {
		if _, err := compiler.Locate(t.Context(), folder(t, text), compiler.Options{}); err == nil {
			t.Errorf("located %s", text)
		}
	}
}

func TestOtherStackIsBesideThisOne(t *testing.T) {
	b := build(t, "cluster: {context: apps}\nstate: {namespace: states, cluster: {context: home}}\n"+head+`
  a: {kind: Stack, stack: platform}
  b: {kind: Stack, stack: shop, stage: eu, stateNamespace: other, cluster: {context: eu}}
`, compiler.Options{Stage: "prod"})
	equal(t, *b.resource("a").Reads, schema.OtherStack{Name: "platform", Stage: "prod", StateNamespace: "states"})
	equal(t, b.resource("a").Cluster.Context, "home")
	equal(t, *b.resource("b").Reads, schema.OtherStack{Name: "shop", Stage: "eu", StateNamespace: "other"})
	equal(t, b.resource("b").Cluster.Context, "eu")
}

func TestSelectingStages(t *testing.T) {
	dir := folder(t, `stages:
  staging: {}
  prod: {after: [prod-canary]}
  prod-canary: {extends: prod, after: [staging]}
  prod-eu: {extends: prod}
  prod-us: {extends: prod, after: ["prod-*"]}
  pr-*: {after: [staging]}
`+head+"  {}\n")
	for patterns, want := range map[string]string{
		"prod-*":          "[{prod-canary []} {prod-eu [prod-canary]} {prod-us [prod-canary prod-eu]}]",
		"prod-eu,staging": "[{staging []} {prod-eu [staging]}]",
		"pr-7,s*,default": "[{staging []} {pr-7 [staging]} {default []}]",
		"prd":             `[] no stage matches "prd": the stages are default, pr-*, prod, prod-canary, prod-eu, prod-us, staging`,
	} {
		stages, err := compiler.Stages(t.Context(), dir, strings.Split(patterns, ","))
		equal(t, strings.TrimSuffix(fmt.Sprint(stages, " ", err), " <nil>"), want)
	}
}
