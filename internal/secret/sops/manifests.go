package sops

import (
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// Scope says which of a ManifestSet's encrypted objects are decrypted.
type Scope int

// The scopes.
const (
	// BuiltinKinds leaves a custom resource to its operator, which may decrypt it.
	BuiltinKinds Scope = iota
	AllKinds
	NoKinds
)

func (s Scope) covers(body map[string]any) bool {
	key := object.KeyOf(body)
	_, builtin := object.BuiltinScope(key.GroupKind())
	return s == AllKinds || s == BuiltinKinds && (builtin || key.Group == "")
}

// Manifests returns a manifest.Reader's Edit, which puts tokens for the encrypted values.
func (l *LateValues) Manifests(scope Scope) func(path string, data []byte, documents []manifest.Document) (bool, error) {
	return func(path string, data []byte, documents []manifest.Document) (bool, error) {
		for _, document := range documents {
			if body, _ := document.Value.(map[string]any); IsEncrypted(body) {
				if err := checkIdentity(body, document.Source); err != nil {
					return false, err
				}
			}
		}
		return l.replace(path, data, documents, scope.covers)
	}
}

// ExtractFromObjects gives the objects that a Reader read their late values.
func (l *LateValues) ExtractFromObjects(objects []schema.Object) error {
	if len(l.values) == 0 {
		return nil
	}
	for i, o := range objects {
		if err := checkIdentity(o.Body, o.Source); err != nil {
			return err
		}
		objects[i].LateValues = l.Extract(o.Body)
	}
	return nil
}

// checkIdentity refuses an object that could not be told from another without a key.
func checkIdentity(body map[string]any, at schema.Position) error {
	for _, path := range object.KeyFields {
		if text := object.Field[string](body, path...); textHasCiphertext(text) || token.MatchString(text) {
			return &manifest.Error{Position: at, Err: fmt.Errorf(
				"its %s is encrypted, and is needed with no key: encrypt the file with --encrypted-regex '^(data|stringData)$'", strings.Join(path, "."))}
		}
	}
	return nil
}
