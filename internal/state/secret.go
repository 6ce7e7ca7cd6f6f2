package state

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/kube"
	"github.com/alchemy/alchemy/internal/k8s/object"
)

// A state is a head Secret, which holds its first bytes and names the parts that hold the rest.
const (
	secretType      = "alchemy/state"
	roleLabel       = "alchemy/state" // head or part
	stackLabel      = "alchemy/stack"
	stageLabel      = "alchemy/stage"
	partsAnnotation = "alchemy/parts"
	// writeAnnotation is different at every write, and starts with the writer's name.
	writeAnnotation = "alchemy/write"
	dataKey         = "state"
	headRole        = "head"
	partRole        = "part"

	// chunkSize leaves room under the 1 MiB limit of a Secret.
	chunkSize = 900 << 10
)

// Name is that of a stack's state Secret and of its Lease.
func Name(stack, stage string) string { return "alchemy." + stack + "." + stage }

// NameOf is the name of the state whose head the Secret is, or "" for any other Secret.
func NameOf(secret *kube.Object) string {
	if secret.GetLabels()[roleLabel] != headRole {
		return ""
	}
	return secret.GetName()
}

// IsPartOf reports whether a Secret is the head or a part of the named state.
func IsPartOf(secret *kube.Object, name string) bool {
	labels := secret.GetLabels()
	return labels[roleLabel] != "" && Name(labels[stackLabel], labels[stageLabel]) == name
}

func (s *Store) secret(name, role string, chunk []byte) *kube.Object {
	secret := &kube.Object{Object: map[string]any{
		"type": secretType,
		"data": map[string]any{dataKey: base64.StdEncoding.EncodeToString(chunk)},
	}}
	secret.SetGroupVersionKind(kube.Secrets.GroupVersionKind)
	secret.SetName(name)
	secret.SetLabels(map[string]string{roleLabel: role, stackLabel: s.stack, stageLabel: s.stage})
	return secret
}

func partsOf(head *kube.Object) []string {
	return strings.Fields(head.GetAnnotations()[partsAnnotation])
}

// assemble decodes the state from its head. parts has its other Secrets by name.
func assemble(head *kube.Object, parts map[string]*kube.Object) (*State, error) {
	s, err := join(head, parts)
	if err == nil && Name(s.Stack, s.Stage) != head.GetName() {
		err = fmt.Errorf("it is the state of stack %s, stage %s", s.Stack, s.Stage)
	}
	name := head.GetNamespace() + "/" + head.GetName()
	switch {
	case err == nil:
		return s, nil
	case errors.Is(err, errNewer):
		return nil, fmt.Errorf("the state in Secret %s was left untouched: %w; upgrade Alchemy", name, err)
	}
	return nil, fmt.Errorf("the state in Secret %s is damaged (%w) and was left untouched; "+
		"restore it from a backup, or delete it and apply, which adopts the stack's objects", name, err)
}

func join(head *kube.Object, parts map[string]*kube.Object) (*State, error) {
	secrets := []*kube.Object{head}
	for _, name := range partsOf(head) {
		if parts[name] == nil {
			return nil, fmt.Errorf("its part %s is missing", name)
		}
		secrets = append(secrets, parts[name])
	}
	var compressed []byte
	for _, secret := range secrets {
		var err error
		compressed, err = base64.StdEncoding.AppendDecode(compressed, []byte(object.Field[string](secret.Object, "data", dataKey)))
		if err != nil {
			return nil, err
		}
	}
	return decode(compressed)
}
