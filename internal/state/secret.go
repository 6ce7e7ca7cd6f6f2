package state

import (
	"errors"
	"fmt"
	"strings"

	"github.com/alchemy/alchemy/internal/k8s/kube"
)

// A state is a head Secret, which holds its first bytes and names the parts that hold the rest.
const (
	roleLabel       = "alchemy/state" // head or part
	stackLabel      = "alchemy/stack"
	stageLabel      = "alchemy/stage"
	partsAnnotation = "alchemy/parts"
	// writeAnnotation is different at every write, and starts with the writer's name.
	writeAnnotation = "alchemy/write"
	headRole        = "head"
	partRole        = "part"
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

func (s *Store) labels(role string) map[string]string {
	return map[string]string{roleLabel: role, stackLabel: s.stack, stageLabel: s.stage}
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
		s.Restored = restoreOf(s, head)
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
	text, err := format.Join(secrets...)
	if err != nil {
		return nil, err
	}
	return decode(text)
}
