package compiler_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/compiler/internal/shape"
)

func TestDeployment(t *testing.T) {
	b := build(t, head+`
  web:
    kind: Deployment
    image: web
    port: 80
    ports: {metrics: 9090, dns: {port: 53, protocol: UDP}}
    selector: {app: web}
    labels: {team: a}
    autoscale: {max: 5}
    serviceAnnotations: {a: true}
    imagePullSecrets: [pull]
    strategy: {type: Recreate}
    wait: {condition: Done}
    retain: true
    env: {A: "$(PORT)", B: {valueFrom: {fieldRef: {fieldPath: metadata.name}}}}
  worker: {kind: Deployment, image: worker, port: false}
`)
	equal(t, b.names(), "ServiceAccount/web Service/web Deployment/web HorizontalPodAutoscaler/web ServiceAccount/worker Deployment/worker")
	b.want("Service/web", "spec", `{"ports":[{"name":"http","port":80,"targetPort":80},{"name":"dns","port":53,"protocol":"UDP","targetPort":53},{"name":"metrics","port":9090,"targetPort":9090}],"selector":{"app":"web"},"type":"ClusterIP"}`)
	b.want("Service/web", "metadata", `{"annotations":{"a":"true"},"labels":{"app":"web","team":"a"},"name":"web","namespace":"default"}`)
	b.want("Deployment/web", "spec.selector", `{"matchLabels":{"app":"web"}}`)
	b.want("Deployment/web", "spec.template.metadata", `{"labels":{"app":"web","team":"a"}}`)
	b.want("Deployment/web", "spec.template.spec.imagePullSecrets", `[{"name":"pull"}]`)
	b.want("Deployment/web", "spec.replicas", "null")
	b.want("Deployment/web", "spec.strategy", `{"type":"Recreate"}`)
	b.want("Deployment/web", "CONTAINER.env", `[{"name":"PORT","value":"80"},{"name":"A","value":"$(PORT)"},{"name":"B","valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}}]`)
	b.want("Horizontal", "spec.metrics.0.resource.target.averageUtilization", "80")
	b.want("Deployment/worker", "CONTAINER", `{"image":"worker","name":"worker"}`)
	b.want("Deployment/worker", "spec.replicas", "1")
	web := b.resource("web")
	equal(t, encode([]any{web.Wait, web.Retain, web.SkipUnreachable, web.Workload, web.Objects[2].Container}), `[{"condition":"Done"},true,true,null,"web"]`)
}

func TestLateValues(t *testing.T) {
	b := build(t, head+`
  lb: {kind: Deployment, image: lb, serviceType: LoadBalancer}
  key:
    kind: Manifest
    manifest: {apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {a: b}}
  web:
    kind: Deployment
    image: ${lb.image}
    port: ${lb.port}
    env: {DSN: "db://${lb.name}:${secret.PW}@h", LB: "${lb.url}/x"}
    podTemplate: {metadata: {annotations: {a/b: "${key.digest}"}}}
  c: {kind: HelmChart, chart: ./chart, values: {list: ["${key.uid}"]}}
`+echoChart)
	web := b.resource("web")
	equal(t, encode(web.DependsOn), `["key","lb"]`)
	b.want("Secret/web-env", "stringData", `{"DSN":"db://lb:${secret.PW}@h"}`)
	equal(t, encode(web.Objects[1].LateValues), `[{"pointer":"/stringData/DSN","type":"string","parts":[{"kind":"text","text":"db://lb:"},{"kind":"secret","text":"PW"},{"kind":"text","text":"@h"}]}]`)
	b.want("Deployment/web", "CONTAINER.env.0", `{"name":"DSN","valueFrom":{"secretKeyRef":{"key":"DSN","name":"web-env"}}}`)
	b.want("Deployment/web", "CONTAINER.image", `"lb"`)
	equal(t, encode(web.Objects[3].LateValues), `[`+
		`{"pointer":"/spec/template/metadata/annotations/a~1b","type":"string","parts":[{"kind":"digest","resource":"key"}]},`+
		`{"pointer":"/spec/template/metadata/annotations/checksum~1env","type":"string","parts":[{"kind":"digest","resource":"web","object":1}]},`+
		`{"pointer":"/spec/template/spec/containers/0/env/1/value","type":"string","parts":[{"kind":"text","text":"http://"},`+
		`{"kind":"address","text":"lb.default.svc","resource":"lb","object":1},{"kind":"text","text":":8080"},{"kind":"text","text":"/x"}]}]`)
	equal(t, encode(b.resource("c").Chart.LateValues), `[{"pointer":"/list/0","type":"string","parts":[{"kind":"uid","resource":"key"}]}]`)
}

func TestLateValuePassedOn(t *testing.T) {
	b := build(t, "cluster: {registry: example.com}\n"+head+`
  a: {kind: Job, context: app}
  b: {kind: Job, image: "${a.image}"}
  c: {kind: Job, image: "${b.image}"}
-- app/Dockerfile --
FROM scratch
`)
	equal(t, encode(b.resource("c").Objects[1].LateValues[0].Parts), `[{"kind":"image","resource":"a"}]`)
	b.want("Job/c", "CONTAINER.image", `"${b.image}"`)
}

func TestPodTemplate(t *testing.T) {
	b := build(t, head+`
  web:
    kind: Deployment
    image: web
    files: {/etc/a/conf: a.txt, /etc/b/conf: b.bin}
    podTemplate:
      spec:
        volumes: [{name: tmp, emptyDir: {}}]
        containers:
          - {name: proxy, image: "${secret.IMAGE}"}
          - {name: web, env: [{name: A, value: $(PORT)}], ports: [{containerPort: 8080, protocol: TCP}]}
-- a.txt --
${not.scanned}
-- b.bin --
`+"\xff\n")
	b.want("Deployment/web", "CONTAINER.env", `[{"name":"PORT","value":"8080"},{"name":"A","value":"$(PORT)"}]`)
	b.want("Deployment/web", "CONTAINER.ports", `[{"containerPort":8080,"name":"http","protocol":"TCP"}]`)
	b.want("Deployment/web", "spec.template.spec.volumes", `[{"emptyDir":{},"name":"tmp"},{"configMap":{"name":"web-files"},"name":"alchemy-files"}]`)
	equal(t, b.resource("web").Objects[3].LateValues[0].Pointer, "/spec/template/spec/containers/1/image")
	b.want("ConfigMap/web-files", "data."+b.field("Deployment/web", "CONTAINER.volumeMounts.0.subPath").(string), `"${not.scanned}\n"`)
	b.want("ConfigMap/web-files", "binaryData."+b.field("Deployment/web", "CONTAINER.volumeMounts.1.subPath").(string), `"/wo="`)
	for _, containers := range []string{"[{image: a}]", "[{name: {a: b}}, {name: {a: b}}]", "[1]"} {
		refused(t, head+"  web: {kind: Deployment, image: web, podTemplate: {spec: {containers: "+containers+"}}}\n", compiler.Options{}, "podTemplate: cannot be merged")
	}
}

func TestJobNames(t *testing.T) {
	name := func(resource string) string {
		return build(t, head+"  "+resource+"\n-- a --\na\n-- b --\nb\n").field("Job/", "metadata.name").(string)
	}
	first := name("m: {kind: Job, image: a, files: {/f: a}, env: {A: '${secret.A}'}}")
	equal(t, regexp.MustCompile(`^m-[0-9a-f]{8}$`).MatchString(first), true)
	equal(t, name("other: {env: {A: '${secret.A}'}, name: m, kind: Job, files: {/f: a}, image: a, wait: true}"), first)
	equal(t, name("m: {kind: Job, image: b, files: {/f: a}, env: {A: '${secret.A}'}}") == first, false)
	equal(t, name("m: {kind: Job, image: a, files: {/f: b}, env: {A: '${secret.A}'}}") == first, false)

	long := strings.Repeat("x", 62)
	b := build(t, head+"  "+long+"a: {kind: Job, image: a}\n  "+long+"b: {kind: Job, image: a, schedule: '@daily', suspend: true}\n  "+long+"c: {kind: Job, image: a, schedule: '@daily'}\n")
	equal(t, len(b.objects), 6)
	equal(t, len(b.field("Job/", "metadata.name").(string)), 63)
	equal(t, len(b.field("CronJob/", "metadata.name").(string)), 52)
	b.want("CronJob/", "spec.suspend", "true")
	b.want("Job/", "spec.template.spec.restartPolicy", `"Never"`)
	equal(t, b.objects[1].Disposable && !b.objects[3].Disposable, true)
	refused(t, head+"  a: {kind: Job, image: a, timeZone: UTC}\n", compiler.Options{}, "has no effect without schedule")
}

func TestBuiltImageAndIdentity(t *testing.T) {
	stack := func(id, dockerfile string) built {
		return build(t, "cluster: {eks: {name: a}}\n"+head+"  "+id+`:
    kind: Job
    name: m
    context: ./app
    buildArgs: {V: 1.10}
    identity: {managedPolicyArns: ["arn:aws:iam::aws:policy/B", "arn:aws:iam::aws:policy/A"]}
-- app/Dockerfile --
`+dockerfile)
	}
	b, renamed, edited := stack("a", "FROM scratch\n"), stack("b", "FROM scratch\n"), stack("a", "FROM busybox\n")
	w := b.resource("a").Workload
	equal(t, encode(w), `{"name":"m","image":{"context":"./app","buildArgs":{"V":"1.10"},"platform":"linux/amd64","fingerprint":"`+w.Image.Fingerprint+
		`"},"identity":{"managedPolicyArns":["arn:aws:iam::aws:policy/A","arn:aws:iam::aws:policy/B"]}}`)
	b.want("Job/", "CONTAINER.image", `"${a.image}"`)
	equal(t, encode(b.resource("a").Outputs["image"]), `{"parts":[{"kind":"image","resource":"a"}]}`)
	equal(t, renamed.names(), b.names())
	equal(t, renamed.resource("b").Fingerprint, b.resource("a").Fingerprint)
	equal(t, edited.names() == b.names() || edited.resource("a").Fingerprint == b.resource("a").Fingerprint, false)
}

const everyKind = "namespace: shop\n" + head + `
  d: {kind: Deployment, image: a}
  j: {kind: Job, image: a}
  m: {kind: Manifest, manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: m}}}
  s:
    kind: ManifestSet
    path: set
    patches: [{target: {kind: ConfigMap}, patch: [{op: add, path: /data, value: {a: "${m.name}"}}]}]
  c:
    kind: HelmChart
    chart: ./chart
    createNamespace: true
    patches: [{patch: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {limit: patched}}"}]
-- set/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: s}}` + echoChart

func TestEveryKind(t *testing.T) {
	b := build(t, everyKind)
	equal(t, len(b.plan.Resources), len(shape.Load().KindNames)-2) // a Stack and an Existing declare no objects, and have their own tests
	var identities []string
	for _, r := range b.plan.Resources {
		identities = append(identities, r.Identity)
		equal(t, len(r.Outputs), len(shape.Load().Outputs[r.Kind]))
		for _, name := range shape.Load().Outputs[r.Kind] {
			equal(t, r.Outputs[name].Value != nil, r.Outputs[name].Parts == nil)
		}
	}
	equal(t, strings.Join(identities, ", "), "release shop/c, Deployment in shop, Job in shop, v1 ConfigMap shop/m, ManifestSet")
	equal(t, string(b.resource("c").Outputs["chartVersion"].Value), `"1.10.0"`)
	b.want("ConfigMap/s", "data", `{"a":"m"}`)
	b.want("ConfigMap/s", "metadata.namespace", `"shop"`)
	b.want("ConfigMap/c", "data.limit", `"patched"`)
	edges, err := compiler.Edges(t.Context(), b.plan, compiler.Options{})
	equal(t, err, nil)
	equal(t, encode(edges), `{"c":null,"d":["c"],"j":["c"],"m":["c"],"s":["c","m"]}`)
}

func TestFingerprint(t *testing.T) {
	base := build(t, everyKind)
	for _, c := range []struct{ old, edit, changed string }{
		{"namespace: shop\n", "# A comment.\ncluster: {context: other}\nnamespace: shop\n", ""},
		{"{kind: Deployment, image: a}", "{image: a, replicas: 1, kind: Deployment}", ""},
		{"data: {limit: patched}}", "data: {limit: patched}} # Why.", ""},
		{"set/a.yaml", "set/deeper/b.yml", ""},
		{"namespace: shop\n", "namespace: shop\ncluster: {registry: a}\n", "cdjms"},
		{"kind: Job,", "kind: Job, wait: true,", "j"},
		{"kind: Job,", "kind: Job, retain: true,", "j"},
		{"kind: Job,", "kind: Job, dependsOn: [d],", "j"},
		{"{name: m}", "{name: other}", "ms"},
		{"{name: s}", "{name: t}", "s"},
		{"cpu: 1", "cpu: 2", "c"},
		{"limit: patched", "limit: other", "c"},
		{"createNamespace: true", "createNamespace: true\n    hooks: false", "c"},
		{"createNamespace: true", "releaseName: c", "c"},
	} {
		changed := ""
		edited := build(t, strings.Replace(everyKind, c.old, c.edit, 1))
		for _, id := range strings.Split("cdjms", "") {
			if edited.resource(id).Fingerprint != base.resource(id).Fingerprint {
				changed += id
			}
		}
		equal(t, c.edit+" changes "+changed, c.edit+" changes "+c.changed)
	}
}

func TestSharedObjectsAndInferredEdges(t *testing.T) {
	// Each needs the other's Namespace, which kind order alone could apply.
	b := build(t, head+`
  a: {kind: ManifestSet, path: a.yaml}
  b: {kind: ManifestSet, path: b.yaml}
-- a.yaml --
{apiVersion: v1, kind: Namespace, metadata: {name: a}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: in-b, namespace: b}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}}
-- b.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: in-a, namespace: a}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: b}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: shared, namespace: default}}
`)
	equal(t, b.names(), "Namespace/a Namespace/b ConfigMap/in-a ConfigMap/shared ConfigMap/in-b")
}

func TestLateValuesInCharts(t *testing.T) {
	vet := func(values, file, content string) error {
		_, err := compiler.Vet(t.Context(), folder(t, head+"  c: {kind: HelmChart, chart: ./chart, values: "+values+"}"+echoChart+"-- chart/"+file+" --\n"+content), compiler.Options{})
		return err
	}
	const rules = `{"properties": {"key": {"type": "string", "pattern": "^[a-z]{40}$"}, "size": {"type": "integer"}}}`
	equal(t, vet("{key: '${secret.KEY}'}", "values.schema.json", rules), nil)
	equal(t, vet("{key: '${secret.KEY}'}", "templates/a.yaml", `{{ if ne (len .Values.key) 32 }}{{ fail "32, please" }}{{ end }}`), nil)
	equal(t, vet("{key: '${secret.KEY}'}", "templates/a.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: a, labels: {a: '{{ .Values.key }}'}}\ndata: {a: '{{ .Values.key }}'}"), nil)
	equal(t, vet("{key: '${secret.KEY}', size: big}", "values.schema.json", rules) != nil, true)
	equal(t, vet("{size: '${secret.KEY}'}", "values.schema.json", rules) != nil, true)
	equal(t, vet("{key: '${secret.KEY}'}", "templates/a.yaml", `{{ required "other" .Values.other }}`) != nil, true)
}
