package applier_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/applier"
)

func (w *world) secretKey(name, key string) string {
	w.Helper()
	value, err := base64.StdEncoding.DecodeString(w.live(secret(name), ".data."+key))
	w.must(err)
	return string(value)
}

func chartWithHost(host string) string {
	return "app: {kind: HelmChart, chart: ./chart, values: {host: " + host + "}}"
}

func TestRandomPasswordsStay(t *testing.T) {
	w := newWorld(t)
	w.chart(`{{ $pw := randAlphaNum 16 }}`,
		secret("s", `stringData: {password: "{{ $pw }}", conf: "host={{ .Values.host }}\ntoken={{ randAlphaNum 20 }}"}`),
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {url: "pg://app:{{ $pw }}@{{ .Values.host }}"}}`)
	w.file("chart/templates/NOTES.txt", "Ask {{ .Values.host }}.")
	w.apply(chartWithHost("one"))
	password, conf := w.secretKey("s", "password"), w.secretKey("s", "conf")
	check := func(host string) {
		w.Helper()
		w.equal("password", w.secretKey("s", "password"), password)
		w.equal("conf", w.secretKey("s", "conf"), strings.Replace(conf, "host=one", "host="+host, 1))
		w.equal("url", w.live(configMap("c"), ".data.url"), "pg://app:"+password+"@"+host)
	}

	changes := w.plan(chartWithHost("two"))
	if shown := summary(changes) + fmt.Sprintf("%s", changes.Resources[0].Objects[0].Fields); strings.Contains(shown, password) || strings.Contains(shown, "data.password") {
		t.Error(shown)
	}
	w.options.Expect = changes.Digest
	w.apply(chartWithHost("two"))
	w.options.Expect = ""
	check("two")

	w.remove(configMap("c"))
	_, err := w.applier().Drift(w.Context(), w.stack(chartWithHost("two")), applier.DriftOptions{Repair: true})
	w.must(err)
	check("two")

	w.options.Rotate = of("app")
	w.apply(chartWithHost("two"))
	w.equal("rotated", w.secretKey("s", "password") != password, true)
	w.equal("url", w.live(configMap("c"), ".data.url"), "pg://app:"+w.secretKey("s", "password")+"@two")
	w.options.Rotate = of("absent")
	w.fails(of(chartWithHost("two")), "--rotate absent")
}

func TestRotatingAChartThatKeepsItsOwnPassword(t *testing.T) {
	w := newWorld(t)
	w.chart(`{{ $pw := dig "data" "password" (randAlphaNum 16 | b64enc) (lookup "v1" "Secret" .Release.Namespace "s") }}`,
		secret("s", `data: {password: "{{ $pw }}"}`),
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {hint: "{{ b64dec $pw | upper }}@{{ .Values.host }}"}}`)
	w.apply(chartWithHost("one"))
	password := w.secretKey("s", "password")
	changed := w.apply(chartWithHost("two")).Changes.Resources[0].Objects[0].Fields
	w.equal("what lookup read", fmt.Sprintf("%s %s", changed[0].Before, changed[0].After), `"(secret)" "(secret)"`)
	w.equal("password", w.secretKey("s", "password"), password)
	w.options.Rotate = of("app")
	w.apply(chartWithHost("two"))
	w.equal("rotated", w.secretKey("s", "password") != password, true)
}

func TestASecretWithAGeneratedPasswordIsNotRecreated(t *testing.T) {
	w := newWorld(t)
	w.options.Recreate = true
	w.chart(secret("s", "immutable: true", "stringData: {host: '{{ .Values.host }}', password: '{{ randAlphaNum 16 }}'}"))
	w.apply(chartWithHost("one"))
	password := w.secretKey("s", "password")
	w.fails(of(chartWithHost("two")), "could lose its generated password", "--rotate app")
	w.noDeletes()
	w.options.Rotate = of("app")
	w.apply(chartWithHost("two"))
	w.equal("the host", w.secretKey("s", "host"), "two")
	w.equal("the same password", w.secretKey("s", "password") == password, false)
}
