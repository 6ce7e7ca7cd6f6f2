package compiler_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/secrets"
	"github.com/alchemy/alchemy/internal/secret/sops/sopstest"
)

func TestFilesFromSecrets(t *testing.T) {
	b := build(t, head+`
  web:
    kind: Deployment
    image: web
    env: {PW: "${secret.PW}"}
    files: {/etc/tls/key.pem: "${secret.KEY}", /etc/app.conf: app.conf}
-- app.conf --
public
`)
	key, _ := b.field("Deployment/web", "CONTAINER.volumeMounts.1.subPath").(string)
	b.want("Secret/web-env", "stringData", encode(map[string]string{"PW": "${secret.PW}", key: "${secret.KEY}"}))
	b.want("Deployment/web", "CONTAINER.volumeMounts.1", `{"mountPath":"/etc/tls/key.pem","name":"alchemy-secrets","readOnly":true,"subPath":"`+key+`"}`)
	b.want("Deployment/web", "spec.template.spec.volumes.1.secret", `{"items":[{"key":"`+key+`","path":"`+key+`"}],"secretName":"web-env"}`)
	b.want("Deployment/web", "spec.template.metadata.annotations.checksum/env", `"${web.envDigest}"`)
	refused(t, head+`
  lb: {kind: Deployment, image: lb, serviceType: LoadBalancer}
  web: {kind: Deployment, image: web, files: {/etc/a: "${lb.url}"}}
`, compiler.Options{}, "name a local file, or a ${secret.NAME}")
}

// vetted returns the notes and the warnings of a stack that passes vet.
func vetted(t *testing.T, text string) string {
	t.Helper()
	var warnings []string
	notes, err := compiler.Vet(t.Context(), folder(t, text), compiler.Options{Warn: func(w string) { warnings = append(warnings, w) }})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(append(notes, warnings...), "\n")
}

func TestSecretsFiles(t *testing.T) {
	encrypted := sopstest.NewKey(t).Encrypt(t, "yaml", "PW: hunter2\nPIN: \"012345\"\nPORT: 5432\n")
	stack := `
name: shop
secrets: [.env]
stages: {prod: {secrets: ["${stack.stage}.yaml"]}}
resources:
  web: {kind: Deployment, image: web, env: {A: "${secret.PW}", B: "${secret.PIN}"}}
-- .env --
PW=hunter2
-- prod.yaml --
` + encrypted
	equal(t, encode(build(t, stack).plan.Secrets), `[{"path":".env"}]`)
	equal(t, encode(build(t, stack, compiler.Options{Stage: "prod"}).plan.Secrets), `[{"path":"prod.yaml","ciphertext":`+encode(encrypted)+`}]`)
	equal(t, vetted(t, stack), "${secret.PIN} is in no secrets file of the stage default, so the environment must set it")
	refused(t, strings.Replace(stack, "secret.PIN", "secret.PORT", 1), compiler.Options{Stage: "prod"}, "prod.yaml: PORT is not a string")
	refused(t, strings.Replace(stack, "[.env]", "[absent]", 1), compiler.Options{}, "absent: no such file")
	refused(t, strings.Replace(stack, "PW=hunter2", "PW: hunter2", 1), compiler.Options{}, "line 1 is not NAME=value")
}

func TestEncryptedValuesFiles(t *testing.T) {
	key := sopstest.NewKey(t)
	const values = "pw: hunter2\nport: 5432\ntls: true\nhosts:\n  # a comment\n  - a\ngone: x\n"
	stack := func(encrypted string) string {
		return head + `
  c: {kind: HelmChart, chart: ./chart, valuesFiles: [v.yaml], values: {gone: "${secret.A}"}}
-- chart/values.schema.json --
{"properties": {"port": {"type": "integer", "minimum": 1024}, "tls": {"type": "boolean"}, "pw": {"pattern": "^[a-z0-9]+$"}}}
-- v.yaml --
` + encrypted + echoChart
	}
	c := build(t, stack(key.Encrypt(t, "yaml", values))).resource("c")
	equal(t, encode(c.Chart.Values), `{"gone":"${secret.A}","hosts":["${encrypted.hosts}"],"port":"${encrypted.port}","pw":"${encrypted.pw}","tls":"${encrypted.tls}"}`)
	equal(t, encode(c.Chart.LateValues[2]), `{"pointer":"/port","type":"number","parts":[{"kind":"encrypted","text":"/0/port","resource":"c"}]}`)
	again := stack(key.Encrypt(t, "yaml", values))
	equal(t, build(t, again).resource("c").Fingerprint, c.Fingerprint)
	equal(t, vetted(t, again), "c: with no key, 1 stands in for each encrypted number, and true for each encrypted boolean")
}

func TestEncryptedManifests(t *testing.T) {
	key := sopstest.NewKey(t)
	encrypt := func(text string) string {
		return key.Encrypt(t, "yaml", text, "--encrypted-regex", "^(data|stringData|replicas|paused|size)$")
	}
	files := "-- m/all.yaml --\n" + encrypt(`
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {pw: hunter2}}
---
{apiVersion: example.com/v1, kind: Vault, metadata: {name: v}, spec: {size: 3}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  paused: true
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: web}]}}
`)
	set := func(more string) string { return head + "\n  m: {kind: ManifestSet, path: m" + more + "}\n" + files }

	b := build(t, set(""))
	b.want("Secret/db", "stringData", `{"pw":"${encrypted.pw}"}`)
	b.want("Secret/db", "sops", "null")
	if b.field("Vault/v", "sops.mac") == nil {
		t.Error("a custom resource lost its sops block")
	}
	if said := vetted(t, set("")); !strings.Contains(said, "Vault v is sent with SOPS's ENC[…] text in spec.size") || strings.Contains(said, "Secret") {
		t.Error(said)
	}
	build(t, set(", decrypt: true")).want("Vault/v", "spec", `{"size":"${encrypted.size}"}`)
	equal(t, len(build(t, set(", decrypt: false")).resource("m").Encrypted), 0)

	b = build(t, set("")+"-- m/kustomization.yaml --\nnamePrefix: x-\nresources: [all.yaml]\npatches: [{path: patch.yaml}]\n-- m/patch.yaml --\n"+
		encrypt("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {pw: other}}"))
	equal(t, encode(b.resource("m").Objects[0].LateValues), `[{"pointer":"/stringData/pw","type":"string","parts":[{"kind":"encrypted","text":"/0/stringData/pw","resource":"m","object":1}]}]`)
	equal(t, b.resource("m").Encrypted[1].Path, "m/patch.yaml")
	b.want("Secret/x-db", "sops", "null")

	refused(t, set("")+"-- m/whole.yaml --\n"+key.Encrypt(t, "yaml", "{apiVersion: v1, kind: Secret, metadata: {name: b}}"), compiler.Options{}, "--encrypted-regex")
}

func TestEncryptedInputsOfASecretGenerator(t *testing.T) {
	key := sopstest.NewKey(t)
	key.Use(t)
	dotenv := key.Encrypt(t, "dotenv", "# note\nA=\"b c\"\nEMPTY=\n")
	stack := func(fields, generator, input string) string {
		return head + "\n  m: {kind: ManifestSet, path: m" + fields + "}\n-- m/kustomization.yaml --\n" + generator + "\n-- m/in --\n" + input
	}
	for _, c := range []struct{ input, file, field, want string }{
		{"envs: [in]", dotenv, "A", `"b c"`},
		{"files: [k=in]", dotenv, "k", "# note\nA=\"b c\"\nEMPTY=\n"},
		{"files: [in]", key.Encrypt(t, "yaml", "a: b\n"), "in", "a: b\n"},
		{"files: [in]", key.Encrypt(t, "binary", "-----KEY-----\n"), "in", "-----KEY-----\n"},
	} {
		b := build(t, stack("", "secretGenerator: [{name: g, "+c.input+"}]", c.file))
		late := b.resource("m").Objects[0].LateValues
		equal(t, len(late), 1)
		equal(t, late[0].Pointer, "/stringData/"+c.field)
		value, err := secrets.NewSource(b.plan, secrets.Options{}).Value(t.Context(), late[0].Parts[0])
		if value != c.want || err != nil {
			t.Errorf("%s: got %q, %v", c.input, value, err)
		}
	}
	name := func(file string) string {
		return object.KeyOf(build(t, stack("", "secretGenerator: [{name: g, envs: [in]}]", file)).objects[0].Body).Name
	}
	if name(dotenv) != name(dotenv) || name(dotenv) == name(key.Encrypt(t, "dotenv", "A=other\nEMPTY=\n")) { //nolint:staticcheck // two builds
		t.Error("the Secret's name must change with its values, and only then")
	}
	refused(t, stack("", "configMapGenerator: [{name: g, envs: [in]}]", dotenv), compiler.Options{}, "m/in is encrypted, and this generator")
	equal(t, len(build(t, stack(", decrypt: false", "secretGenerator: [{name: g, envs: [in]}]", dotenv)).resource("m").Encrypted), 0)
}

func TestCiphertextAsASecretsValue(t *testing.T) {
	const ciphertext = "ENC[AES256_GCM,data:abc=,iv:def=,tag:ghi=,type:str]"
	const words = "the value of pw is SOPS ciphertext"
	for _, data := range []string{`stringData: {pw: "` + ciphertext + `"}`, "data: {pw: " + base64.StdEncoding.EncodeToString([]byte(ciphertext+"\n")) + "}"} {
		secret := "{apiVersion: v1, kind: Secret, metadata: {name: s}, " + data + "}"
		files := "\n-- chart/Chart.yaml --\n{apiVersion: v2, name: c, version: 1.0.0}\n-- chart/templates/s.yaml --\n" + secret
		for _, fields := range []string{"kind: Manifest, manifest: " + secret, "kind: ManifestSet, path: chart/templates", "kind: HelmChart, chart: ./chart"} {
			if _, err := compiler.Vet(t.Context(), folder(t, head+"  s: {"+fields+"}"+files), compiler.Options{}); err == nil || !strings.Contains(err.Error(), words) {
				t.Errorf("%s: got %v", fields, err)
			}
			equal(t, vetted(t, head+"  s: {decrypt: false, "+fields+"}"+files), "")
		}
		refused(t, head+"  s: {kind: Manifest, manifest: "+secret+"}", compiler.Options{}, words)
	}
}

func TestCiphertextByAnotherWay(t *testing.T) {
	encrypted := sopstest.NewKey(t).Encrypt(t, "yaml", "pw: hunter2\n")
	for _, prefix := range []string{"", "a", "ab"} {
		said := vetted(t, head+`
  web: {kind: Deployment, image: web, files: {/app.yaml: app.yaml}}
  s: {kind: Manifest, manifest: {apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: `+base64.StdEncoding.EncodeToString([]byte(prefix+encrypted[:99]))+`}}}
-- app.yaml --
`+encrypted)
		if slices.ContainsFunc([]string{"ConfigMap default/web-files is sent with", "Secret default/s is sent with"}, func(want string) bool { return !strings.Contains(said, want) }) {
			t.Error(said)
		}
	}
}

func TestCiphertextThatIsCutFromItsFile(t *testing.T) {
	const ciphertext = "ENC[AES256_GCM,data:abc=,iv:def=,tag:ghi=,type:str]"
	for _, fields := range []string{
		`kind: Deployment, image: web, env: {PW: "` + ciphertext + `"}`,
		`kind: Manifest, manifest: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {url: "db://app:` + ciphertext + `@db"}}`,
		`kind: Manifest, manifest: {apiVersion: example.com/v1, kind: Database, metadata: {name: s}, spec: {password: "` + ciphertext + `"}}`,
	} {
		refused(t, head+"  s: {"+fields+"}", compiler.Options{}, "is SOPS ciphertext")
	}
}
