package chart

import (
	"encoding/json"
	"errors"

	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/alchemy/alchemy/internal/limit"
	"github.com/alchemy/alchemy/internal/manifest"
	"github.com/alchemy/alchemy/internal/object"
)

// question is what the engine's worker needs from its caller: to have CRDs read, or else a lookup.
type question struct {
	CRDs                              map[string][]byte
	APIVersion, Kind, Namespace, Name string
}

// caller is the worker's end of the questions.
type caller limit.Ask

func (c caller) lookup(apiVersion, kind, namespace, name string) (found map[string]any, err error) {
	err = c.ask(question{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}, &found)
	return found, err
}

// readCRDs returns the APIs that the files define. The caller keeps their objects.
func (c caller) readCRDs(files map[string][]byte) (apis []string, err error) {
	err = c.ask(question{CRDs: files}, &apis)
	return apis, err
}

func (c caller) ask(q question, into any) error {
	text, err := json.Marshal(q)
	if err == nil {
		text, err = c(text)
	}
	if err != nil {
		return err
	}
	return kubejson.Unmarshal(text, into)
}

// answerer is the caller's end of the questions, for one render.
type answerer struct {
	env  Environment
	crds []manifest.Document
}

func (a *answerer) answer(text []byte) ([]byte, error) {
	var q question
	if err := json.Unmarshal(text, &q); err != nil {
		return nil, err
	}
	if q.CRDs == nil {
		found, failed := a.env.Lookup(q.APIVersion, q.Kind, q.Namespace, q.Name)
		text, err := json.Marshal(found)
		return text, errors.Join(failed, err)
	}
	var err error
	if a.crds, err = crdDocuments(q.CRDs); err != nil {
		return nil, err
	}
	return json.Marshal(definedAPIs(a.crds))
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
