package normalize

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

// expansion finds what the kubelet acts on in a value: an escaped $, a $(NAME), and a $ that is neither.
var expansion = regexp.MustCompile(`\$\$|\$\([^)]*\)|\$`)

// resolveShadowedEnv frees the variables of the entries that a later one of the same name overrides, so that those can go.
// A $(NAME) means the nearest earlier entry. It gets that entry's text or, where there is none to give, a new name for it.
func resolveShadowedEnv(container map[string]any) (warnings []string) {
	env := object.Items(container, "env")
	for n, entry := range env {
		name := object.Field[string](entry, "name")
		next := slices.IndexFunc(env[n+1:], named(name))
		if next < 0 {
			continue
		}
		reference, readers := "$("+name+")", env[n+1:n+2+next]
		if !slices.ContainsFunc(readers, func(reader map[string]any) bool { return refersTo(reader, reference) }) {
			continue
		}
		replacement, canMove := movableText(entry, readers[:next])
		if !canMove {
			alias := unusedName(env, name)
			entry["name"], replacement = alias, "$("+alias+")"
			warnings = append(warnings, fmt.Sprintf("repeats env %s, and refers to the earlier one; that is applied as %s", name, alias))
		}
		for _, reader := range readers {
			if refersTo(reader, reference) {
				reader["value"] = replace(object.Field[string](reader, "value"), reference, replacement)
			}
		}
	}
	return warnings
}

// movableText is the entry's value, if that means the same after the entries in between.
func movableText(entry map[string]any, between []map[string]any) (text string, ok bool) {
	text, ok = entry["value"].(string)
	if entry["valueFrom"] != nil || !ok && entry["value"] != nil {
		return "", false
	}
	for _, other := range between {
		if refersTo(entry, "$("+object.Field[string](other, "name")+")") {
			return "", false
		}
	}
	// A lone $ must not join the text that comes to follow it.
	return replace(text, "$", "$$"), true
}

func refersTo(entry map[string]any, reference string) bool {
	return slices.Contains(expansion.FindAllString(object.Field[string](entry, "value"), -1), reference)
}

func replace(value, old, with string) string {
	return expansion.ReplaceAllStringFunc(value, func(found string) string {
		if found == old {
			return with
		}
		return found
	})
}

func unusedName(env []map[string]any, name string) string {
	for n := 1; ; n++ {
		if alias := fmt.Sprintf("ALCHEMY_%d_%s", n, name); !slices.ContainsFunc(env, named(alias)) {
			return alias
		}
	}
}

func named(name string) func(map[string]any) bool {
	return func(entry map[string]any) bool { return entry["name"] == name }
}
