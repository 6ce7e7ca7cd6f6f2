package applier_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
)

func TestAnImageIsBuiltOnlyWhenItMustBe(t *testing.T) {
	w := newWorld(t)
	var store atomic.Pointer[http.Handler]
	wipe := func() { store.Store(new(registry.New(registry.Logger(log.New(io.Discard, "", 0))))) }
	wipe()
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) { (*store.Load()).ServeHTTP(out, in) }))
	defer server.Close()
	w.top += "\ncluster: {registry: '" + strings.TrimPrefix(server.URL, "http://") + "'}"
	w.file("app/go.mod", "module app\n\ngo 1.21\n")
	source := func(body string) { w.file("app/main.go", "package main\n\nfunc main() { "+body+" }\n") }
	const app = "web: {kind: Deployment, main: ./app, baseImage: scratch}"
	image := func() string { return w.live(webDeployment, ".spec.template.spec.containers[0].image") }
	built := func() string { return w.apply(app).Changes.Resources[0].Build }

	source("println(1)")
	w.contains(built(), "app")
	first := image()
	w.contains(first, "/web@sha256:")
	w.file("app/README.md", "about")
	w.equal("built after an edit beside the source", built(), "")
	w.equal("writes", w.allWrites(), []string{})

	w.options.Force = true
	w.equal("built by --force", built(), "")
	wipe()
	w.contains(built(), "app")
	w.equal("the image, built again", image(), first)

	w.options.Force = false
	source("undefinedName()")
	w.fails(of(app), "undefinedName")
	w.equal("writes after a failed build", w.writes(), []string{})
	source("println(2)")
	w.contains(built(), "app")
	w.equal("the image changes", image() != first, true)
}
