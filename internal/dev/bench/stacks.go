package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	stackHeader = "name: bench\nnamespace: " + namespace + "\nstate: {namespace: " + namespace + "}\nresources:\n"
	chartFile   = "apiVersion: v2\nname: bench\nversion: 1.0.0\n"
)

// write makes a folder of files in the run's own, and returns its path.
func (b *bench) write(folder string, files map[string]string) (string, error) {
	dir := filepath.Join(b.dir, folder)
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return "", err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// commit makes a folder a git repository, with all its files on the branch main.
func (b *bench) commit(ctx context.Context, dir string) error {
	git := []string{"-C", dir, "-c", "user.name=bench", "-c", "user.email=bench@example.test"}
	for _, step := range [][]string{{"init", "-b", "main"}, {"add", "-A"}, {"commit", "-m", "bench"}} {
		if _, _, err := b.measure(ctx, "git", slices.Concat(git, step)...); err != nil {
			return err
		}
	}
	return nil
}

// product is the same objects in the form that each tool takes.
type product struct {
	stack, manifest, chart string
	objects                []unstructured.Unstructured
}

// newProduct has size Deployment resources, of which the first few have a changed image.
// The other tools get what alchemy build prints.
func (b *bench) newProduct(ctx context.Context, size, changed int) (p product, err error) {
	var stack strings.Builder
	stack.WriteString(stackHeader)
	for i := range size {
		tag := 1
		if i < changed {
			tag = 2
		}
		fmt.Fprintf(&stack, "  app%d:\n    kind: Deployment\n    image: example.test/app%d:%d\n    replicas: 2\n    env: {MODE: bench}\n", i, i, tag)
	}
	folder := fmt.Sprintf("%d-resources-%d-changed", size, changed)
	if p.stack, err = b.write(folder, map[string]string{"alchemy.yaml": stack.String()}); err != nil {
		return p, err
	}
	_, built, err := b.measure(ctx, b.alchemy, "build", "-f", p.stack)
	if err != nil {
		return p, err
	}
	if p.objects, err = parseExactly(built, size*len(resources)); err != nil {
		return p, err
	}
	p.chart, err = b.write(folder+"/chart", map[string]string{"Chart.yaml": chartFile, "templates/objects.yaml": string(built)})
	p.manifest = filepath.Join(p.chart, "templates", "objects.yaml")
	return p, err
}

// linkedYAML has size Deployment resources, each of which but the first refers to an earlier one.
func linkedYAML(size int) map[string]string {
	var stack strings.Builder
	stack.WriteString(stackHeader + "  app0: {kind: Deployment, image: example.test/app0:1}\n")
	for i := 1; i < size; i++ {
		fmt.Fprintf(&stack, "  app%d:\n    kind: Deployment\n    image: example.test/app%d:1\n    env: {PEER: \"${app%d.internalUrl}\"}\n", i, i, i/2)
	}
	return map[string]string{"alchemy.yaml": stack.String()}
}

// linkedCUE is linkedYAML as a CUE user would write it.
func linkedCUE(size int) map[string]string {
	return map[string]string{"stack.cue": fmt.Sprintf(`package bench

import (
	"list"
	"github.com/alchemy/alchemy/schema"
)

schema.#Stack
name:      "bench"
namespace: %q
resources: {
	for i in list.Range(0, %d, 1) {
		"app\(i)": {
			kind:  "Deployment"
			image: "example.test/app\(i):1"
			if i > 0 {env: PEER: resources["app\(div(i, 2))"].ref.internalUrl}
		}
	}
}
`, namespace, size)}
}
