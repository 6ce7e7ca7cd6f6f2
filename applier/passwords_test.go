package applier_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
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

func TestARenamedSecretGoesAfterItsPasswordHasMoved(t *testing.T) {
	w := newWorld(t)
	w.chart(secret("'{{ .Values.host }}'", "stringData: {password: '{{ randAlphaNum 16 }}'}"))
	w.apply(chartWithHost("one"))
	password := w.secretKey("one", "password")
	w.failOn("PATCH secrets/two", http.StatusBadRequest)
	w.fails(of(chartWithHost("two")), "not today")
	w.proxy.Intercept(nil)
	w.apply(chartWithHost("two"))
	w.inOrder("PATCH secrets/two", "DELETE secrets/one")
	w.equal("the password", w.secretKey("two", "password"), password)
	w.rollback(1)
	w.equal("the password after a rollback", w.secretKey("one", "password"), password)
}

func TestARotationReachesAnInstallHook(t *testing.T) {
	w := newWorld(t)
	w.chart(`{{ $pw := randAlphaNum 16 }}`, secret(hook("db", "pre-install", ""), "stringData: {pw: '{{ $pw }}'}"), secret("s", "stringData: {url: '{{ $pw }}@{{ .Values.host }}'}"))
	w.apply(chartWithHost("one"))
	old := w.secretKey("db", "pw")
	w.options.Rotate = of("app")
	w.apply(chartWithHost("one"))
	w.options.Rotate = nil
	password := w.secretKey("db", "pw")
	w.equal("rotated", password != old, true)
	w.settled(chartWithHost("one"))
	w.apply(chartWithHost("two"))
	w.equal("the URL", w.secretKey("s", "url"), password+"@two")
}

func TestAHookThatMissedARotationDoesNotUndoIt(t *testing.T) {
	w := newWorld(t)
	w.chart(`{{ $pw := randAlphaNum 16 }}`, secret("s", "stringData: {url: 'app:{{ $pw }}@db'}"),
		`{{ if eq .Values.host "on" }}`+secret(hook("migrate", "pre-install,pre-upgrade", ""), "stringData: {pw: '{{ $pw }}'}")+"{{ end }}")
	w.apply(chartWithHost("'on'"))
	w.options.Rotate = of("app")
	w.apply(chartWithHost("none"))
	w.options.Rotate = nil
	rotated := w.secretKey("s", "url")
	w.apply(chartWithHost("'on'"))
	w.equal("the copies", of(w.secretKey("s", "url"), "app:"+w.secretKey("migrate", "pw")+"@db"), of(rotated, rotated))
}

func TestAnUnfinishedRotationIsFinished(t *testing.T) {
	for _, refused := range of("a", "b") {
		t.Run(refused, func(t *testing.T) {
			w := newWorld(t)
			w.chart(`{{ $pw := randAlphaNum 16 }}`, secret("a", "stringData: {pw: '{{ $pw }}'}"), secret("b", "stringData: {pw: '{{ $pw }}'}"))
			w.apply(theChart)
			old := w.secretKey("a", "pw")
			w.options.Rotate = of("app")
			w.failOn("PATCH secrets/"+refused, http.StatusBadRequest)
			w.fails(of(theChart), "not today")
			w.proxy.Intercept(nil)
			w.options.Rotate = nil
			w.apply(theChart)
			w.equal("the second copy", w.secretKey("b", "pw"), w.secretKey("a", "pw"))
			w.equal("rotated", w.secretKey("a", "pw") != old, true)
		})
	}
}

func TestARotationInATakeover(t *testing.T) {
	w := newWorld(t)
	deployed := secret("s", "stringData: {password: from-helm}")
	w.create("helm", deployed)
	w.helmRecord(1, "deployed", nil, deployed)
	w.chart(secret("s", `data: {password: "{{ dig "data" "password" (randAlphaNum 16 | b64enc) (lookup "v1" "Secret" .Release.Namespace "s") }}"}`))
	w.options.Rotate = of("app")
	w.apply(theChart)
	w.equal("the new password's length", len(w.secretKey("s", "password")), 16)
}

func TestATakeoverComparesTheTextAroundAPassword(t *testing.T) {
	for tls, same := range map[string]bool{"off": true, "on": false} {
		t.Run(tls, func(t *testing.T) {
			w := newWorld(t)
			deployed := secret("s", `stringData: {conf: "password=aB3dE6gH9jK2mN5p\ntls=off"}`)
			w.create("helm", deployed)
			w.helmRecord(1, "deployed", nil, deployed)
			w.chart(secret("s", `stringData: {conf: "password={{ randAlphaNum 16 }}\ntls=`+tls+`"}`))
			w.apply(theChart)
			w.equal("the file", w.secretKey("s", "conf"), "password=aB3dE6gH9jK2mN5p\ntls="+tls)
			w.equal("an upgrade", w.state().Resources["app"].Release.IsUpgrade, !same)
		})
	}
}

func TestATakeoverFollowsAPasswordThatItsValuesMove(t *testing.T) {
	w := newWorld(t)
	deployed := configMap("c", "data: {password: aB3dE6gH9jK2mN5p}")
	w.create("helm", deployed)
	w.helmRecord(1, "deployed", map[string]any{"host": "plain"}, deployed)
	w.chart(`{{ $pw := randAlphaNum 16 }}`, configMap("c", `data: {password: '{{ eq .Values.host "plain" | ternary $pw "see the Secret" }}'}`),
		`{{ if ne .Values.host "plain" }}`+secret("s", "stringData: {pw: '{{ $pw }}'}")+"{{ end }}")
	if shown := asJSON(w.apply(chartWithHost("secret"))); strings.Contains(shown, "aB3dE6gH9jK2mN5p") {
		t.Error(shown)
	}
	w.equal("the password", w.secretKey("s", "pw"), "aB3dE6gH9jK2mN5p")
}

func TestATakeoverMasksAPasswordThatTheChartLooksUp(t *testing.T) {
	w := newWorld(t)
	deployed := configMap("c", "data: {token: from-helm-token, url: from-helm-token@one}")
	w.create("helm", deployed)
	w.helmRecord(1, "deployed", map[string]any{"host": "one"}, deployed)
	w.chart(`{{ $token := dig "data" "token" (randAlphaNum 16) (lookup "v1" "ConfigMap" .Release.Namespace "c") }}`,
		configMap("c", "data: {token: '{{ $token }}', url: '{{ $token }}@{{ .Values.host }}'}"))
	w.file("chart/templates/NOTES.txt", `Use {{ dig "data" "token" "yours" (lookup "v1" "ConfigMap" .Release.Namespace "c") }}.`)
	if shown := asJSON(w.apply(chartWithHost("two"))); strings.Contains(shown, "from-helm-token") {
		t.Error(shown)
	}
	w.equal("the URL", w.live(deployed, ".data.url"), "from-helm-token@two")
}

func TestARepairKeepsACertificateWithItsBundle(t *testing.T) {
	w := newWorld(t)
	w.chart(`{{ $ca := (genCAWithKey "ca" 1 (genPrivateKey "ecdsa")).Cert }}`, secret("s", "stringData: {ca: {{ quote $ca }}}"), configMap("c", "data: {ca: {{ quote $ca }}}"))
	w.apply(theChart)
	for _, lost := range of(secret("s"), configMap("c")) {
		w.remove(lost)
		w.options.Refresh = false
		w.contains(w.drift(applier.DriftOptions{Repair: true}, theChart), "missing")
		w.absent(lost)
		w.options.Refresh = true
		w.apply(theChart)
		w.equal("the bundle", w.live(configMap("c"), ".data.ca"), w.secretKey("s", "ca"))
		w.equal("a second refresh", w.plan(theChart).Empty(), true)
	}
}

func TestAValueThatAsksForANewCertificateIsAChange(t *testing.T) {
	w := newWorld(t)
	w.chart(`{{ $old := lookup "v1" "Secret" .Release.Namespace "s" }}{{ $new := (genCAWithKey "ca" 1 (genPrivateKey "ecdsa")).Cert | b64enc }}`,
		secret("s", `data: {ca: '{{ if and $old (ne .Values.host "renew") }}{{ $old.data.ca }}{{ else }}{{ $new }}{{ end }}'}`))
	w.apply(chartWithHost("one"))
	first := w.secretKey("s", "ca")
	w.equal("a change for an unused value", w.plan(chartWithHost("two")).Empty(), true)
	w.apply(chartWithHost("renew"))
	w.equal("renewed", w.secretKey("s", "ca") != first, true)
}

func TestARollbackWithNoKeyRestoresThePlainKeysOfARemovedChart(t *testing.T) {
	w := newWorld(t)
	w.chart(secret("s", "stringData: {pw: '{{ .Values.pw }}', plain: one}"))
	w.setSecret("some-secret")
	w.apply("app: {kind: HelmChart, chart: ./chart, values: {pw: '${secret.PW}'}}")
	w.apply(manifest("other", secret("s", "stringData: {pw: '${secret.PW}', plain: two}")))
	w.setSecret("")
	w.rollback(1)
	w.equal("the keys", of(w.secretKey("s", "pw"), w.secretKey("s", "plain")), of("some-secret", "one"))
}

func TestARollbackWithNoKeyKeepsWhatASecretDerivesFromOne(t *testing.T) {
	w := newWorld(t)
	w.chart(secret("s", `stringData: {server: '{{ (urlParse .Values.url).host }}', tls: '{{ contains "ssl" .Values.url }}', plain: '{{ .Values.host }}'}`),
		configMap("c", "data: {password: '{{ randAlphaNum 16 }}@{{ (urlParse .Values.url).host }}'}"))
	at := func(host string) string {
		return "app: {kind: HelmChart, chart: ./chart, values: {url: '${secret.PW}', host: " + host + "}}"
	}
	w.setSecret("pg://db.example.com/app?ssl")
	w.apply(at("one"))
	w.apply(at("two"))
	w.setSecret("")
	mixed := w.live(configMap("c"), ".data.password")
	w.rollback(1)
	w.equal("a field with a password too", w.live(configMap("c"), ".data.password"), mixed)
	w.equal("the keys", of(w.secretKey("s", "server"), w.secretKey("s", "tls"), w.secretKey("s", "plain")), of("db.example.com", "true", "one"))
}
