package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/schema"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRelayDelaysAndKeepsEveryByte(t *testing.T) {
	content := bytes.Repeat([]byte("0123456789"), 100_000)
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }))
	defer origin.Close()
	r, err := startRelay(origin.Listener.Addr().String())
	must(t, err)
	defer r.Close()
	const delay = 30 * time.Millisecond
	r.setDelay(delay)

	start := time.Now()
	response, err := http.Get("http://" + r.Addr().String())
	must(t, err)
	defer response.Body.Close()
	got, err := io.ReadAll(response.Body)
	must(t, err)
	if took := time.Since(start); !bytes.Equal(got, content) || took < 2*delay {
		t.Errorf("got %d of %d bytes in %s, want a round trip to connect and one to ask", len(got), len(content), took)
	}
}

func TestFloorIsCountedAndChecked(t *testing.T) {
	testcluster.SkipIfShort(t)
	b := &bench{dir: t.TempDir()}
	s, err := b.startServer(t.Context())
	must(t, err)
	defer s.close()
	services := func(count, port int) []unstructured.Unstructured {
		stream := "# Only a comment.\n"
		for i := range count {
			stream += fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {name: s%d}, spec: {ports: [{port: %d}]}}\n", i, port)
		}
		objects, err := parseExactly([]byte(stream), count)
		must(t, err)
		return objects
	}

	// The server makes requests of its own for each Service, and those must not count.
	cost, err := s.counted(t.Context(), func() (sample, error) { return floor(t.Context(), s.relayedConfig(), creating, services(40, 80)) })
	must(t, err)
	if cost.requests != 40 {
		t.Errorf("counted %d requests, want 40", cost.requests)
	}
	_, err = floor(t.Context(), s.relayedConfig(), trying, services(40, 80))
	must(t, err)
	if _, err = floor(t.Context(), s.relayedConfig(), trying, services(41, 80)); err == nil || !strings.Contains(err.Error(), "s40: 201 Created") {
		t.Errorf("a dry run of an object that is missing gave %v", err)
	}
	must(t, s.holds(t.Context(), services(40, 80)))
	for want, objects := range map[string][]unstructured.Unstructured{"has 40 objects, want 39": services(39, 80), "has Service s0 as": services(40, 81)} {
		if err := s.holds(t.Context(), objects); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	must(t, s.clear(t.Context()))
	must(t, s.holds(t.Context(), nil))
}

func TestTheInstallSuitesChartHasTheShapeThatTheManualGives(t *testing.T) {
	c := &schema.Chart{ReleaseName: "bench", IncludeCRDs: true}
	for name, text := range operatorChart() {
		c.Files = append(c.Files, schema.File{Name: name, Data: []byte(text)})
	}
	before, err := chart.Render(t.Context(), c, nil, chart.Environment{}, nil)
	must(t, err)
	after, err := chart.Render(t.Context(), c, map[string]any{"logLevel": "debug"}, chart.Environment{}, nil)
	must(t, err)
	crds, changed := 0, 0
	for n, o := range before.Objects {
		if o.Body["kind"] == "CustomResourceDefinition" {
			crds++
		}
		if !reflect.DeepEqual(o.Body, after.Objects[n].Body) {
			changed++
		}
	}
	if len(before.Objects) != 113 || crds != 10 || changed != 1 {
		t.Errorf("it has %d objects and %d CRDs, and the value changes %d", len(before.Objects), crds, changed)
	}
}

func TestSummary(t *testing.T) {
	if got, want := summary([]sample{{90, 1, 5}, {10, 3, 7}, {20, 3, 6}, {40, 9, 1}}), (sample{30, 3, 7}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBadFlags(t *testing.T) {
	for _, arg := range []string{"-suite=fast", "-tools=kapp", "-delay=25", "-rounds=0", "apply"} {
		if _, err := parseFlags([]string{arg}); err == nil {
			t.Errorf("%s was accepted", arg)
		}
	}
}
