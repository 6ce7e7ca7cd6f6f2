package chart

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// question is what the engine's worker needs from its caller: one of the chart's files, to have CRDs read, or else a lookup.
type question struct {
	WantsFile                         bool
	File                              int
	CRDs                              map[string]crdFile
	APIVersion, Kind, Namespace, Name string
}

// crdFile is an index into the chart's files, which spares sending megabytes back. It is -1 for a file from a dependency's archive, which has Data.
type crdFile struct {
	Index int
	Data  []byte
}

func crdFileOf(data []byte, files []schema.File) crdFile {
	if index := slices.IndexFunc(files, func(f schema.File) bool { return bytes.Equal(f.Data, data) }); index >= 0 {
		return crdFile{Index: index}
	}
	return crdFile{-1, data}
}

func (c crdFile) content(files []schema.File) []byte {
	if c.Index < 0 {
		return c.Data
	}
	return files[c.Index].Data
}

// caller is the worker's end of the questions.
type caller limit.Ask

func (c caller) lookup(apiVersion, kind, namespace, name string) (found map[string]any, err error) {
	err = c.ask(question{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}, &found)
	return found, err
}

// readCRDs returns the APIs that the files define. The caller keeps their objects.
func (c caller) readCRDs(files map[string]crdFile) (apis []string, err error) {
	err = c.ask(question{CRDs: files}, &apis)
	return apis, err
}

func (c caller) ask(q question, into any) error {
	text, err := c.send(q)
	if err != nil {
		return err
	}
	return kubejson.Unmarshal(text, into)
}

func (c caller) send(q question) (answer []byte, err error) {
	var question bytes.Buffer
	if err := gob.NewEncoder(&question).Encode(q); err != nil {
		return nil, err
	}
	return c(question.Bytes())
}

// answerer is the caller's end of the questions, for one render.
type answerer struct {
	files []schema.File
	env   Environment
	cache *CRDCache
	// guess says that the crds folders define nothing new, so that the templates run while those are decoded.
	guess bool
	// crds waits for their documents.
	crds func() ([]manifest.Document, error)
}

func newAnswerer(files []schema.File, env Environment, cache *CRDCache, guess bool) *answerer {
	return &answerer{files, env, cache, guess, func() ([]manifest.Document, error) { return nil, nil }}
}

// guessedWrong reports whether the templates ran without an API that the crds folders define.
func (a *answerer) guessedWrong() bool {
	crds, _ := a.crds() // whoever takes the documents reports an error
	return a.guess && slices.ContainsFunc(definedAPIs(crds), func(api string) bool { return !slices.Contains(a.env.APIs, api) })
}

func (a *answerer) answer(text []byte) ([]byte, error) {
	var q question
	if err := gob.NewDecoder(bytes.NewReader(text)).Decode(&q); err != nil {
		return nil, err
	}
	if q.WantsFile {
		return a.files[q.File].Data, nil
	}
	if q.CRDs == nil {
		found, failed := a.env.Lookup(q.APIVersion, q.Kind, q.Namespace, q.Name)
		text, err := json.Marshal(found)
		return text, errors.Join(failed, err)
	}
	contents := map[string][]byte{}
	for name, file := range q.CRDs {
		contents[name] = file.content(a.files)
	}
	a.crds = sync.OnceValues(func() ([]manifest.Document, error) { return a.cache.documents(contents) })
	if a.guess {
		go a.crds() //nolint:errcheck // asked for again after the render
		return json.Marshal([]string{})
	}
	crds, err := a.crds()
	if err != nil {
		return nil, err
	}
	return json.Marshal(definedAPIs(crds))
}
