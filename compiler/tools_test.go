package compiler_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/load"
	cueyaml "cuelang.org/go/encoding/yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/compiler"
)

func vetsClean(t *testing.T, path string) {
	t.Helper()
	if notes, err := compiler.Vet(t.Context(), path, compiler.Options{}); err != nil || len(notes) > 0 {
		t.Errorf("%s: %v %v", path, notes, err)
	}
}

// plainCUE checks a package as `cue vet -c` does, with no help from Alchemy.
func plainCUE(dir string) error {
	return cuecontext.New().BuildInstance(load.Instances([]string{"."}, &load.Config{Dir: dir})[0]).Validate(cue.Concrete(true))
}

func TestExamples(t *testing.T) {
	for _, name := range []string{"shop", "shop-cue", "chart-and-crd"} {
		vetsClean(t, "../examples/"+name)
	}
	equal(t, plainCUE("../examples/shop-cue"), nil)
	for _, stage := range []string{"default", "prod", "pr-7"} {
		o := compiler.Options{Stage: stage}
		equal(t, buildPath(t, "../examples/shop-cue", o).bodies(), buildPath(t, "../examples/shop", o).bodies())
	}
	equal(t, buildPath(t, "../examples/chart-and-crd", compiler.Options{}).names(),
		"Namespace/storage Service/cache Deployment/cache CustomResourceDefinition/backups.example.com Backup/nightly")
}

func TestInit(t *testing.T) {
	var bodies []string
	for _, isCUE := range []bool{false, true} {
		dir := filepath.Join(t.TempDir(), "My Shop")
		written, err := compiler.Init(dir, isCUE)
		equal(t, err, nil)
		vetsClean(t, dir)
		b := buildPath(t, dir, compiler.Options{Stage: "prod"})
		equal(t, b.plan.Name, "my-shop")
		bodies = append(bodies, b.bodies())
		if again, err := compiler.Init(dir, !isCUE); err == nil || len(again) > 0 {
			t.Errorf("a second init wrote %v", again)
		}
		if isCUE {
			equal(t, plainCUE(dir), nil)
			text, _ := os.ReadFile(written[0])
			equal(t, os.WriteFile(written[0], bytes.Replace(text, []byte("port:  "), []byte("prot:  "), 1), 0o666), nil)
			equal(t, plainCUE(dir) != nil, true)
		}
	}
	equal(t, bodies[0], bodies[1])
}

func TestSchemasJudgeStacksAsWritten(t *testing.T) {
	text, _ := compiler.Schema(t.Context(), "", "json")
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	schemas := jsonschema.NewCompiler()
	equal(t, schemas.AddResource("stack.json", document), nil)
	inJSON := schemas.MustCompile("stack.json")
	text, _ = compiler.Schema(t.Context(), "", "cue")
	inCUE := cuecontext.New().CompileBytes(text).LookupPath(cue.ParsePath("#Stack"))

	shop, _ := os.ReadFile("../examples/shop/alchemy.yaml")
	kinds, _, _ := strings.Cut(everyKind, "-- set")
	stacks := map[string]bool{string(shop): true, staged: true, kinds: true, head + "  params: {kind: Job, image: a}": false, "title: a\n" + head + "  {}": false}
	for _, resource := range []string{
		"{kind: Deployment, image: a, replica: 1}", "{kind: Deployment, image: a, replicas: three}", "{kind: Deployment, image: a, port: 0}",
		"{kind: Deployment, image: a, autoscale: {max: 2, mni: 1}}", "{kind: Job, image: a, replicas: 1}", "{kind: Nope}", "{kind: HelmChart}",
	} {
		stacks[head+"  a: "+resource] = false
	}
	for stack, valid := range stacks {
		data, _ := yaml.YAMLToJSON([]byte(stack))
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err := inJSON.Validate(value); (err == nil) != valid {
			t.Errorf("JSON Schema: %v for\n%s", err, stack)
		}
		file, _ := cueyaml.Extract("alchemy.yaml", stack)
		if err := inCUE.Unify(cuecontext.New().BuildFile(file)).Validate(cue.Concrete(true)); (err == nil) != valid {
			t.Errorf("CUE: %v for\n%s", err, stack)
		}
	}
}

func TestTheJSONSchemaDescribesFieldsForEditors(t *testing.T) {
	text, _ := compiler.Schema(t.Context(), "", "json")
	var document struct {
		Definitions map[string]struct {
			Properties map[string]struct{ Description string }
		}
	}
	equal(t, json.Unmarshal(text, &document), nil)
	equal(t, document.Definitions["Deployment"].Properties["serviceType"].Description, "The Service's type.")
}

func TestOwners(t *testing.T) {
	t.Chdir(folder(t, `-- .git/HEAD --
-- README.md --
-- cue.mod/module.cue --
module: "example.com/all"
language: version: "v0.16.0"
-- deploy/a/alchemy.yaml --
name: a
params: {values: dev}
stages: {prod: {params: {values: prod}}}
resources:
  c: {kind: HelmChart, chart: ../../charts/app, valuesFiles: ["../../values/${params.values}.yaml"]}
-- deploy/a/README.md --
-- deploy/other.yaml --
name: other
resources:
  s: {kind: ManifestSet, path: ../overlay}
  c: {kind: HelmChart, chart: ../charts/app}
-- deploy/broken/alchemy.yaml --
name: [
-- deploy/broken/values.yaml --
-- deploy/cue/stack.cue --
package stack

import "example.com/all/lib"

name: "cue"
resources: a: lib.job
-- deploy/cue/more.cue --
package stack
-- lib/lib.cue --
package lib

job: {kind: "Job", image: "a", files: "/a": "../../conf/a.conf"}
-- conf/a.conf --
-- charts/app/Chart.yaml --
dependencies: [{name: common, repository: "file://../common"}]
-- charts/app/values.yaml --
name: app
kind: Deployment
resources: {limits: {cpu: 1}}
-- charts/app/templates/a.yaml --
-- charts/common/templates/_a.tpl --
-- values/prod.yaml --
-- overlay/kustomization.yaml --
resources: [../base]
-- base/a.yaml --
`))
	const a, other = "deploy/a/alchemy.yaml", "deploy/other.yaml"
	for paths, want := range map[string]string{
		"README.md deploy/a/README.md":                           "",
		"deploy/a deploy/a/alchemy.yaml values/prod.yaml":        a,
		"values/dev.yaml":                                        a,
		"charts/app/templates/a.yaml charts/app/values.yaml":     a + " " + other,
		"charts/common/templates/_a.tpl":                         a + " " + other,
		"base/a.yaml":                                            other,
		other:                                                    other,
		"deploy/broken/values.yaml":                              "deploy/broken/alchemy.yaml",
		"deploy/cue/more.cue lib/lib.cue conf/a.conf deploy/cue": "deploy/cue",
		"lib/lib.cue":                                            "deploy/cue",
		"deploy":                                                 a + " deploy/broken/alchemy.yaml deploy/cue " + other,
	} {
		owners, err := compiler.Owners(t.Context(), strings.Fields(paths))
		equal(t, err, nil)
		equal(t, paths+": "+filepath.ToSlash(strings.Join(owners, " ")), paths+": "+want)
	}
	if _, err := compiler.Owners(t.Context(), []string{"deplyo"}); err == nil {
		t.Error("a mistyped path passed")
	}
}

func TestTeamsExample(t *testing.T) {
	const dir = "../examples/teams"
	vetsClean(t, dir)
	b := buildPath(t, dir, compiler.Options{Stage: "prod-us"})
	for _, kind := range []string{"Deployment/", "Ingress/", "PodDisruptionBudget/"} {
		equal(t, strings.Count(b.names(), kind), 15)
	}
	b.want("Deployment/pay", "spec.replicas", "8")
	b.want("Ingress/tax", "spec.rules.0.host", `"tax.us.shop.example"`)
	_, err := compiler.Compile(t.Context(), dir, compiler.Options{Set: []string{"tag=latest"}})
	equal(t, strings.Count(fmt.Sprint(err), "breaks the rule no-latest"), 15)

	names, _ := filepath.Glob(dir + "/*/*.yaml")
	lines := 0
	for _, name := range append(names, dir+"/alchemy.yaml") {
		text, _ := os.ReadFile(name)
		lines += bytes.Count(text, []byte("\n"))
	}
	if len(names) != 4 || lines >= 100 {
		t.Errorf("%d files have %d lines", len(names)+1, lines)
	}
}
