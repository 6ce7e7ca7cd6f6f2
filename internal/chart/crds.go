package chart

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/manifest"
	"github.com/alchemy/alchemy/internal/object"
)

// CRDCache lets the renders of one chart decode its crds folders once, which may take longer than its templates.
// The zero value is ready.
type CRDCache struct {
	mu sync.Mutex
	// decoded is by file name.
	decoded map[string]func() ([]manifest.Document, error)
}

// documents returns a render's own copies of the files' documents.
func (c *CRDCache) documents(files map[string][]byte) ([]manifest.Document, error) {
	return decodeEach(slices.Sorted(maps.Keys(files)), func(name string) ([]manifest.Document, error) {
		documents, err := c.decoder(name, files[name])()
		if err != nil {
			return nil, inChart("", err)
		}
		documents = slices.Clone(documents)
		for n := range documents {
			documents[n].Value = copyButVersions(documents[n].Value)
		}
		return documents, nil
	})
}

func (c *CRDCache) decoder(name string, data []byte) func() ([]manifest.Document, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.decoded == nil {
		c.decoded = map[string]func() ([]manifest.Document, error){}
	}
	if c.decoded[name] == nil {
		c.decoded[name] = sync.OnceValues(func() ([]manifest.Document, error) { return manifest.ObjectDocuments(name, data) })
	}
	return c.decoded[name]
}

// copyButVersions shares a CRD's versions, which are nearly all of it, and which nothing edits in place.
func copyButVersions(document any) any {
	body, _ := document.(map[string]any)
	spec := maps.Clone(object.Field[map[string]any](body, "spec"))
	versions, has := spec["versions"]
	if !has || !object.KeyOf(body).Is(object.CRD) {
		return runtime.DeepCopyJSONValue(document)
	}
	delete(spec, "versions")
	body = maps.Clone(body)
	body["spec"] = spec
	body = runtime.DeepCopyJSON(body)
	object.Field[map[string]any](body, "spec")["versions"] = versions
	return body
}

func definedAPIs(documents []manifest.Document) (apis []string) {
	for _, document := range documents {
		objects, _ := document.Objects() // Release.fill reports a fault
		for _, o := range objects {
			if definition := object.Defined(o.Body); definition != nil {
				apis = append(apis, definition.APIs()...)
			}
		}
	}
	return apis
}
