package compiler_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/cuecontext"
	cueyaml "cuelang.org/go/encoding/yaml"
	"cuelang.org/go/mod/modcache"
	"cuelang.org/go/mod/modregistrytest"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/source/limit"
)

const (
	kindsHead   = "kinds: [./kinds]\n" + head
	serviceKind = `package kinds

import "strings"

#Service: {
	id: string
	stack: stage: string
	input: {
		// The image to run.
		image!:   string & strings.MinRunes(1)
		replicas: *2 | int & >=1
		env: [string]: string
		args?: [...(string | number)]
		config?: string
	}
	resources: {
		main: {
			kind: "Deployment", image: input.image, replicas: input.replicas, env: input.env
			if input.args != _|_ {args: input.args}
			if input.config != _|_ {files: "/config": input.config}
		}
		if input.replicas > 1 {
			pdb: {kind: "Manifest", dependsOn: [id], manifest: {
				apiVersion: "policy/v1", kind: "PodDisruptionBudget", metadata: name: id
				spec: {maxUnavailable: 1, selector: matchLabels: "app.kubernetes.io/name": "${\(id).name}"}
			}}
		}
	}
	outputs: {url: "${\(id).url}/v1", site: "\(id).\(stack.stage).test", sizes: [input.replicas]}
}

#Site: {
	id: string
	input: image!: string
	resources: {
		main: {kind: "Service", image: input.image}
		cache: {kind: "Service", image: "cache", replicas: 1, env: OF: "${\(id).url}"}
	}
	outputs: url: "${\(id).url}/site"
}

#Helper: {input: string}
`
	kindsFolder = "\n-- kinds/service.cue --\n" + serviceKind
)

func TestUsersKind(t *testing.T) {
	const text = "outputs: {url: '${pay.url}'}\nparams: {tag: '2.9', size: 3}\nstages: {small: {resources: {pay: {replicas: 1}}}}\n" + kindsHead + `
  ns: {kind: Manifest, manifest: {apiVersion: v1, kind: Namespace, metadata: {name: x}}}
  pay:
    kind: Service
    image: pay:${params.tag}
    replicas: ${params.size}
    env: {NS: "${ns.name}", PW: "${secret.PW}", TEXT: "$${a.b}", WORD: no}
    args: [0644, 1.10]
    config:
    retain: true
    dependsOn: [ns]
  web: {kind: Job, image: web, args: ["${pay.url}", "${pay.port}", "${pay-pdb.name}"]}
  constant: {kind: Job, image: "${pay.site}", args: "${pay.sizes}"}
  after: {kind: Job, image: web, dependsOn: [pay, off, off-pdb]}
  off: {kind: Service, image: a, enabled: false}
  broken: {kind: Service, nope: 1, enabled: false}` + kindsFolder
	b := build(t, text)
	b.want("Deployment/pay", "CONTAINER.image", `"pay:2.9"`)
	b.want("Deployment/pay", "spec.replicas", "3")
	b.want("Deployment/pay", "CONTAINER.args", `["0644","1.10"]`)
	for i, want := range map[string]string{"0.value": `"x"`, "2.valueFrom.secretKeyRef.key": `"PW"`, "3.value": `"${a.b}"`, "4.value": `"no"`} {
		b.want("Deployment/pay", "CONTAINER.env."+i, want)
	}
	b.want("PodDisruptionBudget/pay", "spec.selector.matchLabels", `{"app.kubernetes.io/name":"pay"}`)
	b.want("Job/web", "CONTAINER.args", `["http://pay.default.svc:8080/v1","8080","pay"]`)
	b.want("Job/constant", "CONTAINER.image", `"pay.default.test"`)
	b.want("Job/constant", "CONTAINER.args", `["3"]`)
	for id, edges := range map[string]string{"pay": "ns", "pay-pdb": "ns pay", "after": "pay pay-pdb", "constant": "pay"} {
		equal(t, id+": "+strings.Join(b.resource(id).DependsOn, " "), id+": "+edges)
	}
	equal(t, b.resource("pay-pdb").Retain, true)
	equal(t, encode(b.resource("pay-pdb").PartOf), `["pay"]`)
	equal(t, string(b.resource("stack").Outputs["url"].Value), `"http://pay.default.svc:8080/v1"`)
	equal(t, len(b.plan.Resources), 7)
	build(t, text, compiler.Options{Set: []string{"tag=${secret.A}"}}).want("Deployment/pay", "CONTAINER.image", `"pay:${secret.A}"`)
	refused(t, text, compiler.Options{Stage: "small"}, `unknown resource "pay-pdb"`)
}

func TestMainIsThePlainDeployment(t *testing.T) {
	plain := build(t, head+"  pay: {kind: Deployment, image: a, replicas: 1, env: {A: b}, files: {/config: teams/a.conf}}\n-- teams/a.conf --\na")
	own := build(t, "name: shop\nkinds: [kinds]\ninclude: [teams/a.yaml]\n-- teams/a.yaml --\n"+
		"resources:\n  pay: {kind: Service, image: a, replicas: 1, env: {A: b}, config: a.conf}\n-- teams/a.conf --\na"+kindsFolder)
	equal(t, own.bodies(), plain.bodies())
	equal(t, own.resource("pay").Fingerprint, plain.resource("pay").Fingerprint)
}

func TestKindUsesAnother(t *testing.T) {
	b := build(t, kindsHead+`
  shop: {kind: Site, image: a, wait: true}
  job: {kind: Job, image: a, args: ["${shop.url}", "${shop.site}", "${shop-cache.url}"], dependsOn: [shop]}
  a: {kind: Service, image: a, env: {B: "${b.url}"}}
  b: {kind: Service, image: b, env: {A: "${a.url}", SITE: "${a.site}"}}`+kindsFolder)
	b.want("Job/job", "CONTAINER.args", `["http://shop.default.svc:8080/v1/site","shop.default.test","http://shop-cache.default.svc:8080/v1"]`)
	b.want("Deployment/shop-cache", "CONTAINER.env.0.value", `"http://shop.default.svc:8080/v1"`)
	b.want("Deployment/a", "CONTAINER.env.0.value", `"http://b.default.svc:8080/v1"`)
	equal(t, encode(b.resource("job").DependsOn), `["shop","shop-cache","shop-pdb"]`)
	equal(t, encode(b.resource("shop-cache").PartOf), `["shop","shop-cache"]`)
	equal(t, b.resource("shop-pdb").Wait != nil, true)
}

func TestCUEStackUsesAKind(t *testing.T) {
	const text = cueHead + `kinds: ["./kinds"]
resources: [_]: image?: !~":latest$"
resources: pay: {kind: "Service", image: "a:1"}
stages: prod: resources: pay: image: "a:latest"` + kindsFolder
	build(t, text).want("Deployment/pay", "spec.replicas", "2")
	refused(t, text, compiler.Options{Stage: "prod"}, `resources.pay.image: invalid value "a:latest"`)
}

func TestKindFromARegistry(t *testing.T) {
	modules := folder(t, "-- example.com_platform_v0.1.0/cue.mod/module.cue --\nmodule: \"example.com/platform@v0\"\nlanguage: version: \"v0.16.0\"\n"+
		"-- example.com_platform_v0.1.0/kinds/service.cue --\n"+serviceKind)
	registry, err := modregistrytest.New(os.DirFS(modules), "")
	if err != nil {
		t.Fatal(err)
	}
	defer registry.Close()
	cache := t.TempDir()
	// The cache's files are read-only.
	defer func() { equal(t, modcache.RemoveAll(cache), nil) }()
	t.Setenv("CUE_REGISTRY", registry.Host()+"+insecure")
	t.Setenv("CUE_CACHE_DIR", cache)
	t.Setenv("CUE_CONFIG_DIR", t.TempDir())
	const stack = "kinds: [example.com/platform/kinds]\n" + head + "  pay: {kind: Service, image: a}\n"
	const module = "-- cue.mod/module.cue --\nmodule: \"example.com/shop\"\nlanguage: version: \"v0.16.0\"\n"
	const dependency = "deps: \"example.com/platform@v0\": v: \"v0.1.0\"\n"
	build(t, stack+module+dependency).want("PodDisruptionBudget/pay", "spec.maxUnavailable", "1")
	for rest, words := range map[string]string{
		"": "needs a cue.mod folder", module: "example.com/platform/kinds", module + strings.Replace(dependency, "1.0", "2.0", 1): "not found",
	} {
		diags := refused(t, stack+rest, compiler.Options{}, words)
		equal(t, len(diags), 1)
		equal(t, diags[0].Position.Line, 1)
	}
}

func TestKindPastALimit(t *testing.T) {
	t.Setenv(limit.MemoryVariable, "200")
	kind := "package kinds\n#Big: {\ninput: text: string\n_a0: input.text\n" + chain(60, "_a%[1]d: _a%[2]d + _a%[2]d\n") + "resources: main: {kind: \"Job\", image: _a60}\n}\n"
	equal(t, len(refused(t, kindsHead+"  a: {kind: Big, text: abc}\n-- kinds/a.cue --\n"+kind, compiler.Options{}, "went past the limit")), 1)
}

func TestSchemaHasTheStacksKinds(t *testing.T) {
	dir := folder(t, kindsHead+"  half: {kind: Serv}"+kindsFolder)
	text, err := compiler.Schema(t.Context(), dir, "json")
	equal(t, err, nil)
	equal(t, bytes.Contains(text, []byte("The image to run.")), true)
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	schemas := jsonschema.NewCompiler()
	equal(t, schemas.AddResource("stack.json", document), nil)
	inJSON := schemas.MustCompile("stack.json")
	text, err = compiler.Schema(t.Context(), dir, "cue")
	equal(t, err, nil)
	inCUE := cuecontext.New().CompileBytes(text).LookupPath(cue.ParsePath("#Stack"))
	for resource, valid := range map[string]bool{
		"{kind: Service, image: a}": true, "{kind: Service, image: a, replicas: 5, env: {A: b}, args: [1], wait: true}": true,
		"{kind: Service, image: a, replicas: '${params.n}'}": true, "{kind: Job, image: a}": true,
		"{kind: Service}": false, "{kind: Service, image: a, replicas: 0}": false, "{kind: Service, image: a, port: 1}": false, "{kind: Helper}": false,
	} {
		stack := "x-a: 1\n" + kindsHead + "  a: " + resource
		data, _ := yaml.YAMLToJSON([]byte(stack))
		value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err := inJSON.Validate(value); (err == nil) != valid {
			t.Errorf("JSON Schema: %v for %s", err, resource)
		}
		file, _ := cueyaml.Extract("alchemy.yaml", stack)
		if err := inCUE.Unify(cuecontext.New().BuildFile(file)).Validate(cue.Concrete(true)); (err == nil) != valid {
			t.Errorf("CUE: %v for %s", err, resource)
		}
	}
}

func TestPackagesBelongToTheirStack(t *testing.T) {
	t.Chdir(folder(t, "-- .git/HEAD --\n-- policy/a.cue --\nrules: {\n-- app/alchemy.yaml --\nname: a\nkinds: [../kinds]\npolicies: [../policy]\n"+
		"resources:\n  pay: {kind: Service, image: a, config: ../a.conf}\n-- a.conf --"+kindsFolder))
	for _, path := range []string{"kinds/service.cue", "policy/a.cue", "a.conf"} {
		owners, err := compiler.Owners(t.Context(), []string{path})
		equal(t, err, nil)
		equal(t, path+": "+filepath.ToSlash(strings.Join(owners, " ")), path+": app/alchemy.yaml")
	}
}

func TestRetainCoversEveryPart(t *testing.T) {
	const text = kindsHead + "  pay: {kind: Service, image: a, retain: true, enabled: false}\n  job: {kind: Job, image: a, retain: true}"
	equal(t, encode(build(t, text+kindsFolder).plan.Retained), `{"ids":["pay","pay-pdb"]}`)
	stack, err := compiler.Locate(t.Context(), folder(t, text+"\n  broken: {kind: 1}\n"), compiler.Options{})
	equal(t, err, nil)
	equal(t, encode(stack.Retained), `{"ids":["job","pay","pay-*"]}`)
}
