package applier_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

var leakSeeds = flag.Int("leak-seeds", 3, "how many random charts to search for leaks")

// disguises are steps of a template's pipeline. Each keeps enough of its input to give it away.
var disguises = []string{
	"b64enc", "b32enc", "b64enc | b64dec", "urlquery", "html", "js", "toJson", "toYaml", "quote", "upper", "lower", "swapcase", "sha256sum",
	"trunc 14", "substr 3 40", "repeat 2", `replace "q" "-q-"`, `splitList "" | reverse | join ""`, `printf "%x"`, `printf "pg://u:%s@h"`,
	`dict "k" | toToml`, "list | toYaml", `urlquery | printf "pg://u:%s@h" | urlParse | pluck "userinfo" | first`,
}

const (
	leakyPod = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
  spec: {containers: [{name: web, image: web, args: [run, %s], env: [{name: A, value: %s}, {name: %s, value: a}]}]}}}}`
	leakyMap    = `{apiVersion: v1, kind: ConfigMap, metadata: {name: conf, annotations: {a: %s}}, data: {b: %s, %s: c}}`
	leakySecret = `{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {%s: c, d: %s}}`
)

// leakHunt passes a secret through random pipelines, and gathers all that is shown or stored.
type leakHunt struct {
	*world
	random    *rand.Rand
	pipelines []string
	seen      strings.Builder
}

func (h *leakHunt) pipeline(ending string) string {
	text := ".Values.pw"
	for range h.random.IntN(4) {
		text += " | " + disguises[h.random.IntN(len(disguises))]
	}
	h.pipelines = append(h.pipelines, text+ending)
	return text + ending
}

func (h *leakHunt) value() string { return "{{ " + h.pipeline("") + " | toJson }}" }

// key fits the name of an object too.
func (h *leakHunt) key() string {
	text := `regexReplaceAll "[^a-z0-9]" (` + h.pipeline(" | lower") + `) "" | trunc 50`
	h.pipelines = append(h.pipelines, text)
	return "k{{ " + text + " }}"
}

func (h *leakHunt) see(shown ...any) {
	for _, one := range shown {
		text, err := json.Marshal(one)
		h.must(err)
		fmt.Fprintf(&h.seen, "%s\n%v\n", text, one)
	}
	h.seen.WriteString(h.said())
}

// run shows a plan and applies it. It reports whether that worked.
func (h *leakHunt) run(resource string) bool {
	h.see(h.applier().Plan(h.Context(), h.stack(resource)))
	result, err := h.try(resource)
	h.see(result, err)
	stored, listErr := h.cluster.Client.CoreV1().Secrets(h.ns).List(h.Context(), metav1.ListOptions{})
	h.must(listErr)
	for _, secret := range stored.Items {
		for _, data := range secret.Data {
			if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
				data, _ = io.ReadAll(unzipped)
			}
			if strings.HasPrefix(secret.Name, "alchemy") {
				h.seen.Write(data)
			}
		}
	}
	return err == nil
}

// outcome is what a pipeline makes of a secret.
func (h *leakHunt) outcome(pipeline, secret string) string {
	files := []schema.File{
		{Name: "Chart.yaml", Data: []byte("{apiVersion: v2, name: probe, version: 1.0.0}")},
		{Name: "templates/NOTES.txt", Data: []byte("{{ " + pipeline + " }}")},
	}
	release, err := chart.Render(context.Background(), &schema.Chart{Files: files, ReleaseName: "probe"}, map[string]any{"pw": secret}, chart.Environment{}, nil)
	h.must(err)
	return release.Notes
}

// search fails for any run of a pipeline's outcome that another secret would not have given.
func (h *leakHunt) search(secrets ...string) {
	const shortest = 7
	seen, plain := h.seen.String(), regexp.MustCompile(`^[\w%+/=-]*$`)
	for _, pipeline := range append(h.pipelines, ".Values.pw") {
		control, searched := h.outcome(pipeline, "C0ntrolValue9Only<&>/For Comparing"), 0
		for _, secret := range secrets {
			text := h.outcome(pipeline, secret)
			for start := 0; start+shortest <= len(text); start++ {
				run := text[start : start+shortest]
				if !plain.MatchString(run) || strings.Contains(control, run) {
					continue
				}
				if searched++; strings.Contains(seen, run) {
					at := strings.Index(seen, run)
					h.Fatalf("%s shows as %s in:\n%s", pipeline, run, seen[max(0, at-300):min(at+100, len(seen))])
				}
			}
		}
		if searched == 0 {
			h.Logf("%s keeps too little to search for", pipeline)
		}
	}
}

func TestNoPipelineLeaksASecret(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*leakSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			h := &leakHunt{world: newWorld(t), random: rand.New(rand.NewPCG(seed, 14))}
			const app, first, second = `app: {kind: HelmChart, chart: ./chart, values: {pw: "${secret.PW}"}}`, `Zq7xWv2kPj<&>/"Hm4 tRb8yFd`, "Gq3nYs9cLw'@:%Ux6 fKe5zJh"
			objects := []string{
				fmt.Sprintf(leakyPod, h.value(), h.value(), h.key()),
				fmt.Sprintf(leakyMap, h.value(), h.value(), h.key()),
				fmt.Sprintf(leakySecret, h.key(), h.value()),
			}
			// This chart has no render with placeholders.
			if seed%3 == 2 {
				objects = append(objects, `{{ if not (contains " " .Values.pw) }}{{ fail "it needs a space" }}{{ end }}`)
			}
			h.chart(objects...)
			h.file("chart/templates/NOTES.txt", "Log in with {{ "+h.pipeline("")+" }} now.")
			h.secrets["PW"] = first
			h.equal("the first apply works", h.run(app), true)

			// Someone moves the secret within its list.
			const web = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}"
			moved, err := json.Marshal(h.live(web, ".spec.template.spec.containers[0].args[1]"))
			h.must(err)
			h.edit(web, `spec: {template: {spec: {containers: [{name: web, image: web, args: [--debug, run, `+string(moved)+`]}]}}}`)
			for _, h.secrets["PW"] = range []string{"", first} {
				h.see(h.applier().Drift(h.Context(), h.stack(app), applier.DriftOptions{}))
			}
			h.secrets["PW"] = second
			h.equal("the second apply works", h.run(app), true)

			// The chart, its schema or the server quotes it back.
			faults := []string{
				"{{ fail (print \"bad: \" (" + h.pipeline("") + ")) }}",
				"{apiVersion: v1, kind: ConfigMap, metadata: {name: bad, labels: {a: {{ " + h.pipeline(` | printf "%s!"`) + " | toJson }}}}}",
				"{apiVersion: v1, kind: ConfigMap, metadata: {name: " + h.key() + "}}",
				"a: *" + h.key(),
			}
			h.chart(append(objects, faults[seed%uint64(len(faults))])...)
			h.equal("the faulty chart applies", h.run(app), false)
			h.chart(objects...)
			h.file("chart/values.schema.json", `{"properties": {"pw": {"pattern": "^a+$"}}}`)
			h.equal("the refused value applies", h.run(app), false)

			// The fields stay, and are no longer secret.
			h.file("chart/values.schema.json", "{}")
			h.equal("the last apply works", h.run(`app: {kind: HelmChart, chart: ./chart, values: {pw: "now a public value"}}`), true)
			h.contains(h.seen.String(), "(secret)", `"fingerprint"`)
			h.search(first, second)
		})
	}
}

func TestCommonWordsAreShown(t *testing.T) {
	w := newWorld(t)
	w.chart(secret("s", "stringData: {user: postgres, owner: admin}"),
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {image: "postgres:{{ .Values.host }}"}}`)
	w.file("chart/templates/NOTES.txt", "Read argocd-initial-admin-secret.")
	w.apply(chartWithHost("15"))
	result := w.apply(chartWithHost("16"))
	image := result.Changes.Resources[0].Objects[0].Fields[0]
	w.equal("image", fmt.Sprintf("%s %s", image.Before, image.After), `"postgres:15" "postgres:16"`)
	w.equal("notes", result.Resources[0].Notes, "Read argocd-initial-admin-secret.")
}

func TestAnUnsetSecretHidesTheValueThatIsAdopted(t *testing.T) {
	w := newWorld(t)
	w.create("kubectl", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {url: pg://hunter2}}")
	changes := w.plan(`c: {kind: Manifest, manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {url: "pg://${secret.PW}"}}}`)
	w.equal("before", string(changes.Resources[0].Objects[0].Fields[0].Before), `"(secret)"`)
}
