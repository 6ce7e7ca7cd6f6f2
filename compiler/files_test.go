package compiler_test

import (
	"strings"
	"testing"

	"github.com/alchemy/alchemy/compiler"
)

const teams = `name: shop
include: [teams/*.yaml]
x-base: &base {kind: Deployment, image: "web:${params.tag}"}
params: {tag: "1"}
stages:
  prod: {params: {tag: "2"}, resources: {pay: {minReadySeconds: 9}}}
  prod-eu: {extends: prod, cluster: {context: eu}}
  pr-*: {namespace: previews}
resources:
  web: {<<: *base, env: {PAY: "${pay.url}"}}
-- teams/pay.yaml --
include: [more/db.json]
x-notes: anything
params: {replicas: 2}
stages:
  prod: {params: {replicas: 5}, resources: {pay: {minReadySeconds: 1, revisionHistoryLimit: 3}}}
  pr-7: {params: {replicas: 7}}
resources:
  pay: {kind: Deployment, image: "pay:${params.tag}", replicas: "${params.replicas}", files: {/etc/a: a.conf}, cluster: {kubeconfig: config}}
  c: {kind: HelmChart, chart: ../chart, valuesFiles: [more/v.txt]}
-- teams/.hidden.yaml --
not: read
-- teams/a.conf --
hello
-- teams/more/v.txt --
limit: 3
-- teams/more/db.json --
{"resources": {"db": {"kind": "ManifestSet", "path": "db"}}}
-- teams/more/db/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: db}}` + echoChart

func TestInclude(t *testing.T) {
	b := build(t, teams)
	b.want("ConfigMap/pay-files", "data", `{"b07afd84-a":"hello\n"}`)
	b.want("ConfigMap/c", "data.limit", `"3"`)
	b.want("ConfigMap/db", "kind", `"ConfigMap"`)
	b.want("Deployment/web", "CONTAINER.env.0.value", `"http://pay.default.svc:8080"`)
	equal(t, b.resource("pay").Cluster.Kubeconfig, "./teams/config")

	eu := build(t, teams, compiler.Options{Stage: "prod-eu"})
	eu.want("Deployment/pay", "CONTAINER.image", `"pay:2"`)
	eu.want("Deployment/pay", "spec.replicas", "5")
	eu.want("Deployment/pay", "spec.minReadySeconds", "9")
	eu.want("Deployment/pay", "spec.revisionHistoryLimit", "3")
	equal(t, eu.plan.Cluster.Context, "eu")

	preview := build(t, teams, compiler.Options{Stage: "pr-7"})
	preview.want("Deployment/pay", "spec.replicas", "7")
	preview.want("Deployment/pay", "metadata.namespace", `"previews"`)
}

func TestMovingAResourceIsNoChange(t *testing.T) {
	const rest = "\n-- conf/a --\na" + echoChart
	one := build(t, head+"  web: {kind: Deployment, image: a, files: {/a: conf/a}}\n  c: {kind: HelmChart, chart: ./chart}"+rest)
	two := build(t, "name: shop\ninclude: [conf/t.yml]\n-- conf/t.yml --\nresources:\n  web: {kind: Deployment, image: a, files: {/a: a}}\n  c: {kind: HelmChart, chart: ../chart}"+rest)
	equal(t, one.bodies(), two.bodies())
	for _, id := range []string{"web", "c"} {
		equal(t, one.resource(id).Fingerprint, two.resource(id).Fingerprint)
	}
}

func TestIncludedFilesBelongToTheirStack(t *testing.T) {
	t.Chdir(folder(t, teams+"-- .git/HEAD --\n"))
	for _, path := range []string{"teams/pay.yaml", "teams/more/db.json", "teams/a.conf", "teams/deleted.yaml", "teams"} {
		owners, err := compiler.Owners(t.Context(), []string{path})
		equal(t, err, nil)
		equal(t, path+": "+strings.Join(owners, " "), path+": alchemy.yaml")
	}
}

func TestExtends(t *testing.T) {
	const text = `stages:
  default: false
  a: {resources: {web: {replicas: null, autoscale: {max: 3}, env: {A: a}}}}
  b: {extends: a, resources: {web: {env: {A: null, B: b}}}}
  c-*: {extends: b, namespace: c}
` + head + "  web: {kind: Deployment, image: a, replicas: 2, port: false}\n"
	b := build(t, text, compiler.Options{Stage: "c-1"})
	b.want("Deployment/web", "spec.replicas", "null")
	b.want("Deployment/web", "CONTAINER.env", `[{"name":"B","value":"b"}]`)
	b.want("Deployment/web", "metadata.namespace", `"c"`)
	refused(t, text, compiler.Options{}, "no default stage: give --stage. The stages are a, b, c-*")
	refused(t, text, compiler.Options{Stage: "default"}, "no default stage")
	vetsClean(t, folder(t, text))
}

func TestParamsUseParams(t *testing.T) {
	const text = `params:
  url: ${params.alias.name}@${params.host}
  db: {name: shop, user: "${params.db.name}-user", port: 5432}
  alias: ${params.db}
  host: db
  port: ${params.db.port}
` + head + `  web:
    kind: Deployment
    image: a
    port: ${params.port}
    args: ["${params.url}", "${params.db.user}", "$${params.db.name}", "$${params.other.a}"]
`
	b := build(t, text, compiler.Options{})
	b.want("Deployment/web", "CONTAINER.args", `["shop@db","shop-user","${params.db.name}","${params.other.a}"]`)
	b.want("Service/web", "spec.ports.0.port", "5432")
	b = build(t, text, compiler.Options{Set: []string{"host=${params.db.name}", "db.name=cart", "port=80"}})
	b.want("Deployment/web", "CONTAINER.args.0", `"cart@${params.db.name}"`)
	b.want("Service/web", "spec.ports.0.port", "80")
}

func TestWorkloadsUseEachOther(t *testing.T) {
	b := build(t, head+`
  a: {kind: Deployment, image: a, env: {B: "${b.internalUrl}", ME: "${a.host}"}}
  b: {kind: Deployment, image: "${a.image}", port: 81, namespace: "${ns.name}", env: {C: "${c.url}"}}
  c: {kind: Deployment, image: c, namespace: "${b.namespace}", env: {A: "${a.url}"}, dependsOn: [a]}
  d: {kind: Job, image: d, args: ["${a.url}"]}
  ns: {kind: Manifest, manifest: {apiVersion: v1, kind: Namespace, metadata: {name: x}}}
`)
	b.want("Deployment/a", "CONTAINER.env", `[{"name":"B","value":"http://b.x.svc:81"},{"name":"ME","value":"a.default.svc"},{"name":"PORT","value":"8080"}]`)
	b.want("Deployment/b", "CONTAINER.env.0.value", `"http://c.x.svc:8080"`)
	b.want("Deployment/b", "CONTAINER.image", `"a"`)
	for id, edges := range map[string]string{"a": "ns", "b": "ns", "c": "a ns", "d": "a"} {
		equal(t, id+": "+strings.Join(b.resource(id).DependsOn, " "), id+": "+edges)
	}
	refused(t, head+`
  a: {kind: Deployment, image: a, serviceType: LoadBalancer, env: {B: "${b.url}"}}
  b: {kind: Deployment, image: b, env: {A: "${a.url}"}}
`, compiler.Options{}, "a cycle: a -> b -> a")
	refused(t, head+`
  a: {kind: Deployment, image: a, name: "${b.name}"}
  b: {kind: Deployment, image: b, name: "${a.name}"}
`, compiler.Options{}, "is made from itself")
}

func TestWorkloadPatches(t *testing.T) {
	const text = head + `
  web:
    kind: Deployment
    image: a
    env: {UID: "${m.uid}"}
    patches:
      - {target: {kind: ServiceAccount}, patch: {kind: ServiceAccount, metadata: {name: web, annotations: {role: reader}}}}
      - {target: {kind: Deployment}, patch: [{op: add, path: /spec/template/spec/containers/0/env/0, value: {name: A, value: a}}]}
  job: {kind: Job, image: a, patches: [{target: {kind: Job}, patch: [{op: add, path: /spec/parallelism, value: 2}]}]}
  m: {kind: Manifest, manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: m}}}
`
	b := build(t, text)
	b.want("ServiceAccount/web", "metadata.annotations", `{"role":"reader"}`)
	b.want("Job/job", "spec.parallelism", "2")
	b.want("Deployment/web", "CONTAINER.env.2", `{"name":"UID","value":"${m.uid}"}`)
	equal(t, b.resource("web").Objects[2].LateValues[0].Pointer, "/spec/template/spec/containers/0/env/2/value")
	other := build(t, strings.NewReplacer("reader", "writer", "value: 2", "value: 3").Replace(text))
	equal(t, other.resource("web").Fingerprint == b.resource("web").Fingerprint, false)
	equal(t, other.field("Job/job", "metadata.name") == b.field("Job/job", "metadata.name"), false)
	refused(t, strings.Replace(text, "op: add, path: /spec/parallelism, value: 2", "op: replace, path: /metadata/name, value: b", 1), compiler.Options{}, "may not rename")
	refused(t, strings.Replace(text, "target: {kind: Job}", "target: {kind: Ingress}", 1), compiler.Options{}, "Ingress")
}
