package chart

import (
	"crypto/tls"
	"strings"
	"testing"
	"time"

	"github.com/alchemy/alchemy/internal/source/chart/funcs"
)

func renderText(t *testing.T, template string, options funcs.Options) *Release {
	t.Helper()
	values := map[string]any{"users": map[string]any{"c": "3", "a": "1", "d": "4", "b": "2"}, "text": `{{ keys .Values.users | first }}`}
	return render(t, chartOf(tree{"templates/a.yaml": showing(template)}), values, Environment{Funcs: options})
}

func TestRewrittenFunctionsKeepTheirMeaning(t *testing.T) {
	for template, want := range map[string]string{
		`{{ keys .Values.users | join "" }}{{ .Values.users | values | join "" }}`:                                         "abcd1234",
		`{{range $k := keys .Values.users}}{{$k}}{{end}}`:                                                                  "abcd",
		`{{ tpl .Values.text . }}{{ . | tpl (print .Values.text "!") | upper }}`:                                           "aA!",
		`{{ tpl (dict "k" .Values.text).k $ }}`:                                                                            "a",
		`{{ now.Year }} {{ date "01" now }} {{ now | unixEpoch }} {{ ago now }}`:                                           "2030 06 1907000000 0s",
		`{{ "keys }} now" }} {{/* uuidv4 " */}}{{ $keys := 1 }}{{ $keys -}} , now`:                                         "keys }} now 1, now",
		`{{ 8 | randAlpha | len }} {{ len uuidv4 }} {{ add 1 (randInt 3 4) }}`:                                             "8 36 4",
		`{{ len (trunc 5 (randNumeric 9 | sha1sum)) }} {{ randAlpha 3 | quote | len}}`:                                     "5 5",
		`{{ dict "a" 1 | mustToYaml }} {{ dict "a" 1 | mustToToml | trim }}`:                                               "a: 1 a = 1",
		`{{ durationDays "36h" }} {{ durationMilliseconds 2.5 }} {{ durationHours "x" }} {{ durationRoundTo "89s" "1m" }}`: "1.5 2500 0 1m0s",
		`{{ (deepCopy .).Capabilities.APIVersions.Has "v1" }} {{ .Capabilities.HelmVersion.Version | trunc 2 }}`:           "true v3",
	} {
		for _, repeatable := range []bool{false, true} {
			equal(t, shown(renderText(t, template, funcs.Options{Repeatable: repeatable, Now: time.Unix(1907000000, 0)})), want)
		}
	}
}

func TestErrorsShowTheCallsAsWritten(t *testing.T) {
	for template, want := range map[string]string{
		`{{ mustToDuration "soon" }}`:      `at <mustToDuration "soon">: error calling mustToDuration: "soon" is not a duration`,
		`{{ tpl "{{ uuidv4 }}{{ end" . }}`: `at <tpl "{{ uuidv4 }}{{ end" .>`,
		`{{ randAlpha (3 }}`:               "parse error at (app/templates/a.yaml:1)",
	} {
		_, err := Render(t.Context(), chartOf(tree{"templates/a.yaml": template}), nil, Environment{}, nil)
		if wantError(t, err, want); strings.Contains(err.Error(), "lookup") {
			t.Errorf("the rewrite shows in %v", err)
		}
	}
}

func TestARepeatableRenderDependsOnlyOnItsInputs(t *testing.T) {
	for _, call := range []string{
		"randAlphaNum 9", "randAscii 9", "randNumeric 1", "randBytes 9", "randInt 0 2", "uuidv4", `shuffle "abc"`, `genPrivateKey "ecdsa"`, `tpl "{{ uuidv4 }}" .`,
		`bcrypt "a"`, `htpasswd "a" "b"`, `encryptAES "a" "b"`, `(genSignedCert "a" nil (list "b") 1 (genCA "ca" 1)).Cert`,
	} {
		template := "{{ " + call + " | toJson }}"
		first := shown(renderText(t, template, funcs.Options{Repeatable: true}))
		equal(t, shown(renderText(t, template, funcs.Options{Repeatable: true})), first)
		if varied := shown(renderText(t, template, funcs.Options{Repeatable: true, VaryPasswords: true, VaryRenewed: true})); varied == first {
			t.Errorf("%s is %s in both variants", call, first)
		}
	}
}

func TestAKeptPasswordReplacesTheEndOfItsPipeline(t *testing.T) {
	for template, want := range map[string]string{
		`{{ randAlphaNum 9 | b64enc }}`:                  "NDI=",
		`{{ uuidv4 | sha256sum | trunc 8 | quote }}`:     `"42"`,
		`{{ randBytes 9 | b64dec | b64enc | lower }}`:    "42",
		`{{ b64enc (trunc 3 (lower (randAlpha 9))) }}`:   "NDI=",
		`{{ randAlpha 9 | trunc (len "a") }}`:            "4",
		`{{ default uuidv4 "" }}`:                        "42",
		`{{ $n := randInt 1 9 }}{{ add $n 1 }} {{ $n }}`: "43 42",
		`{{ printf "%s-%s" "a" (randAlpha 9) | upper }}`: "A-42",
	} {
		generated := renderText(t, template, funcs.Options{Repeatable: true}).Usage.Generated
		equal(t, shown(renderText(t, template, funcs.Options{Keep: map[string]string{generated[0].ID: "42"}})), want)
	}
}

func TestAPasswordKnowsTheItemsOfItsLoops(t *testing.T) {
	const template = `{{ define "pw" }}{{ $_ := uuidv4 }}{{ end }}a
		{{- range $db, $_ := dict "shop" 1 -}}
			{{- range list "ann" (dict "name" "bob") "two words" "skipped" "last" }}
				{{- if eq (toString .) "skipped" }}{{ continue }}{{ else if eq (toString .) "last" }}{{ break }}{{ end }}{{ include "pw" . }}b
			{{- end -}}
			{{- range list }}never{{ else }}{{ $_ := uuidv4 }}c{{ end }}
		{{- end }}{{ $_ := uuidv4 }}`
	release := renderText(t, template, funcs.Options{})
	var items []string
	for _, value := range release.Usage.Generated {
		items = append(items, value.Item)
	}
	equal(t, shown(release), "abbbc")
	equal(t, items, []string{"shop ann", "shop bob", "shop", "shop", ""})
}

func TestRealRendersGenerateNewValues(t *testing.T) {
	const template = `{{ $_ := genSelfSignedCertWithKey "a" nil nil 1 (genPrivateKey "ecdsa") }}{{ randAlphaNum 16 }}{{ $_.Cert | nindent 4 }}`
	first, second := renderText(t, template, funcs.Options{}), renderText(t, template, funcs.Options{})
	generated := first.Usage.Generated
	equal(t, []bool{generated[0].Renewed, generated[1].Renewed, generated[2].Renewed}, []bool{true, true, false})
	equal(t, shown(first)[:16] == generated[2].Text && shown(first)[:16] != shown(second)[:16], true)
	if _, err := tls.X509KeyPair([]byte(shown(first)), []byte(generated[0].Text)); err != nil {
		t.Error(err)
	}
}

func TestARenderSaysWhatItDependedOn(t *testing.T) {
	plain := renderText(t, `{{ .Capabilities.APIVersions.Has "a.io/v1" }}`, funcs.Options{})
	equal(t, plain.Usage, funcs.Usage{})
	equal(t, plain.TestedAPIs, []string{"a.io/v1"})
	all := renderText(t, `{{ has "v1" .Capabilities.APIVersions }}{{ now.Year }}{{ .Release.Revision }}`, funcs.Options{})
	equal(t, all.Usage, funcs.Usage{Clock: true, Revision: true, AllAPIs: true})
}

func TestARenderDependsOnTheReleaseOnlyWhereItMayReadIt(t *testing.T) {
	for _, c := range []struct {
		template, shown string
		want            funcs.Usage
	}{
		{`r{{ if false }}{{ .Release.Revision }}{{ .Release.IsUpgrade }}{{ end }}{{ .Values.targetRevision }}`, "r", funcs.Usage{}},
		{`{{ .Release.IsInstall | ternary "a" "b" }}{{ if $.Release.IsUpgrade }}c{{ end }}`, "a", funcs.Usage{IsUpgrade: true}},
		{`{{ $c := dict "root" . }}r{{ add $c.root.Release.Revision 1 }}`, "r2", funcs.Usage{Revision: true}},
		{`r{{ tpl "{{ .Release.Revision }}" . }}`, "r1", funcs.Usage{Revision: true}},
		{`r{{ with .Release }}{{ .Revision }}{{ end }}`, "r1", funcs.Usage{Revision: true}},
		{`r{{ (dict "Release" .Release).Release.Revision }}{{ index .Release "IsUpgrade" }}`, "r1false", funcs.Usage{Revision: true, IsUpgrade: true}},
	} {
		release := renderText(t, c.template, funcs.Options{})
		equal(t, shown(release), c.shown)
		equal(t, release.Usage, c.want)
	}
}

func TestFilesInCRDsAreNeverHooks(t *testing.T) {
	for _, event := range []string{"crd-install", "pre-install", "test"} {
		crd := "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.b.c, annotations: {helm.sh/hook: " + event + "}}}"
		release := render(t, chartOf(tree{"crds/a.yaml": crd}), nil, Environment{})
		equal(t, names(release), "a.b.c")
		equal(t, release.Objects[0].Hook, nil)
	}
}
