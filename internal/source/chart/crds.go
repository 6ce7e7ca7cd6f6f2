package chart

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// CRDCache lets the renders of one chart decode its crds folders once, which may take longer than its templates.
// The zero value is ready.
type CRDCache struct {
	mu sync.Mutex
	// decoded is by the hash of a file's content, since only a render knows its name in the release.
	decoded map[[sha256.Size]byte]func() ([]manifest.Document, error)
}

var inCRDsFolder = regexp.MustCompile(`^(charts/[^/]+/)*crds/.*\.(?i:ya?ml|json)$`)

// WarmUp gets ready for a render of the chart, in the background: it starts a worker, and decodes the crds folders.
func (c *CRDCache) WarmUp(chart *schema.Chart) {
	engineJob.WarmUp()
	go func() {
		for _, file := range chart.Files {
			if chart.IncludeCRDs && inCRDsFolder.MatchString(file.Name) {
				_, _ = c.decoder(file.Data)() // a render reports the error, if it needs the file
			}
		}
	}()
}

// documents returns a render's own copies of the files' documents.
func (c *CRDCache) documents(files map[string][]byte) ([]manifest.Document, error) {
	return decodeEach(slices.Sorted(maps.Keys(files)), func(name string) ([]manifest.Document, error) {
		documents, err := c.decoder(files[name])()
		if err != nil {
			_, err = manifest.ObjectDocuments(name, files[name]) // to name the file
			return nil, inChart("", err)
		}
		documents = slices.Clone(documents)
		for n := range documents {
			documents[n].Value, documents[n].Source.File = copyButVersions(documents[n].Value), name
		}
		return documents, nil
	})
}

func (c *CRDCache) decoder(data []byte) func() ([]manifest.Document, error) {
	hash := sha256.Sum256(data)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.decoded == nil {
		c.decoded = map[[sha256.Size]byte]func() ([]manifest.Document, error){}
	}
	if c.decoded[hash] == nil {
		c.decoded[hash] = sync.OnceValues(func() ([]manifest.Document, error) { return manifest.ObjectDocuments("", data) })
	}
	return c.decoded[hash]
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

// oneCopyOfEach drops each copy of a CRD that differs from the one that Helm would install, which is the first in order.
func (r *Release) oneCopyOfEach(documents []manifest.Document, order []string) []manifest.Document {
	keyOf := func(d manifest.Document) object.Key {
		body, _ := d.Value.(map[string]any)
		return object.KeyOf(body)
	}
	first := map[object.Key]manifest.Document{}
	for _, d := range slices.SortedStableFunc(slices.Values(documents), func(a, b manifest.Document) int {
		return cmp.Compare(slices.Index(order, a.Source.File), slices.Index(order, b.Source.File))
	}) {
		if _, seen := first[keyOf(d)]; !seen && keyOf(d).Is(object.CRD) {
			first[keyOf(d)] = d
		}
	}
	return slices.DeleteFunc(slices.Clone(documents), func(d manifest.Document) bool {
		used, isCRD := first[keyOf(d)]
		if !isCRD || used.Source == d.Source || reflect.DeepEqual(used.Value, d.Value) {
			return false
		}
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s: the copy in %s differs, and that in %s is used, as Helm would", keyOf(d), d.Source.File, used.Source.File))
		return true
	})
}

func definedAPIs(documents []manifest.Document) (apis []string) {
	for _, document := range documents {
		objects, _ := document.Objects() // Release.fill reports an error
		for _, o := range objects {
			if definition := object.Defined(o.Body); definition != nil {
				apis = append(apis, definition.APIs()...)
			}
		}
	}
	return apis
}
