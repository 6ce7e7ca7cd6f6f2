package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/alchemy/alchemy/schema"
)

// kustomizeLock guards the OpenAPI schema that kustomize keeps in a global.
var kustomizeLock sync.Mutex

// kustomize builds a kustomization as `kubectl kustomize` does, with no plugins and no network.
func (r Reader) kustomize(file string) (objects []schema.Object, err error) {
	at := schema.Position{File: file}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	disk := &guardedDisk{FileSystem: filesys.MakeFsOnDisk(), reader: r}
	kustomizeLock.Lock()
	defer kustomizeLock.Unlock()
	defer recoverKustomize(at, &err)
	defer func() {
		if disk.changesSchema {
			openapi.ResetOpenAPI()
		}
	}()
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, dir)
	if disk.refusal != nil {
		return nil, disk.refusal
	}
	if err != nil {
		return nil, cmp.Or[error](disk.lastDiagnostic, &Error{at, err})
	}
	for _, resource := range built.Resources() {
		text, err := resource.MarshalJSON()
		if err != nil {
			return nil, &Error{at, err}
		}
		found, err := reparse(at, text)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, limitObjects(file, objects)
}

// reparse reads an object that a library has written, and puts it, or its error, at a user's position.
func reparse(at schema.Position, text []byte) ([]schema.Object, error) {
	objects, err := Parse(at.File, text)
	if diag, ok := errors.AsType[*Error](err); ok {
		return nil, &Error{at, diag.Err}
	}
	for i := range objects {
		objects[i].Source = at
	}
	return objects, err
}

// recoverKustomize turns the panics that kustomize has for some bad input into errors.
func recoverKustomize(at schema.Position, err *error) {
	if cause := recover(); cause != nil {
		*err = &Error{at, fmt.Errorf("kustomize cannot read this: %v", cause)}
	}
}
