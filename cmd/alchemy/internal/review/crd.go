package review

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/k8s/fields"
)

// schemaChange sums up what changes in a CRD's versions.
type schemaChange struct {
	// versions has phrases such as "adds version v2", and lostVersions the ones that can no longer be used.
	versions, lostVersions []string
	// added, removed and retyped name fields of the custom resource, such as spec.size.
	added, removed, retyped []string
	rules, descriptions     int
}

var (
	versionPath = regexp.MustCompile(`^spec\.versions\[([^\]]+)\](?:\.(served|storage)|\.schema\.openAPIV3Schema(.*))?$`)
	// pathStep matches one step of a path: ["a.b"], [name] or name.
	pathStep = regexp.MustCompile(`\["(?:[^"\\]|\\.)*"\]|\[[^\]]*\]|[^.\[]+`)
)

// readSchemaChange sums up a CRD's changed fields, and returns those that are about something else.
func readSchemaChange(changed []applier.FieldChange) (s schemaChange, rest []applier.FieldChange) {
	var edits []schemaEdit
	for _, f := range changed {
		switch match := versionPath.FindStringSubmatch(f.Path); {
		case match == nil:
			rest = append(rest, f)
		case match[3] != "":
			edits = append(edits, readSchemaEdit(match[3], f))
		default:
			s.addVersion(match[1], match[2], f)
		}
	}
	s.addEdits(edits)
	return s, rest
}

func (s *schemaChange) addVersion(version, setting string, f applier.FieldChange) {
	switch on := string(f.After) == "true"; {
	case setting == "" && f.Before == nil:
		s.versions = append(s.versions, "adds version "+version)
	case setting == "served" && on:
		s.versions = append(s.versions, "serves "+version)
	case setting == "storage" && on:
		s.versions = append(s.versions, "stores "+version)
	case setting == "storage":
		s.versions = append(s.versions, "no longer stores "+version)
	case setting == "served":
		s.versions, s.lostVersions = append(s.versions, "no longer serves "+version), append(s.lostVersions, version)
	default:
		s.versions, s.lostVersions = append(s.versions, "removes version "+version), append(s.lostVersions, version)
	}
}

// schemaEdit is a change to one keyword, such as type or maximum, of one field of the custom resource.
type schemaEdit struct {
	field, keyword string
	applier.FieldChange
}

func readSchemaEdit(path string, f applier.FieldChange) schemaEdit {
	edit := schemaEdit{FieldChange: f}
	for steps := pathStep.FindAllString(path, -1); len(steps) > 0 && edit.keyword == ""; steps = steps[1:] {
		switch step := steps[0]; {
		case step == "properties" && len(steps) > 1:
			steps = steps[1:]
			name := steps[0]
			if unquoted, err := strconv.Unquote(strings.Trim(name, "[]")); err == nil {
				name = unquoted
			}
			edit.field = fields.Child(edit.field, name)
		case (step == "items" || step == "additionalProperties") && len(steps) > 1:
			edit.field += "[]"
		default:
			edit.keyword = step
		}
	}
	return edit
}

// declares is true of the keywords of which a field has one, so that they come and go with it.
func (e schemaEdit) declares() bool {
	return e.keyword == "type" || e.keyword == "x-kubernetes-int-or-string"
}

func (s *schemaChange) addEdits(edits []schemaEdit) {
	came, went := map[string]bool{}, map[string]bool{}
	for _, e := range edits {
		if e.declares() {
			came[e.field], went[e.field] = came[e.field] || e.After != nil, went[e.field] || e.Before != nil
		}
	}
	// A field sorts before those within it, which need no mention of their own.
	slices.SortStableFunc(edits, func(a, b schemaEdit) int { return strings.Compare(a.field, b.field) })
	var named []string
	for _, e := range edits {
		switch {
		case slices.ContainsFunc(named, func(parent string) bool { return fields.Under(e.field, parent) }):
		case came[e.field] && went[e.field]:
			s.retyped, named = append(s.retyped, e.field), append(named, e.field)
		case came[e.field]:
			s.added, named = append(s.added, e.field), append(named, e.field)
		case went[e.field]:
			s.removed, named = append(s.removed, e.field), append(named, e.field)
		case e.keyword == "description":
			s.descriptions++
		default:
			s.rules++
		}
	}
}

// losses are what existing instances and their clients may still use.
func (s schemaChange) losses() []string {
	prefixed := func(prefix string, names []string) []string {
		return each(names, func(name string) string { return prefix + name })
	}
	return slices.Concat(prefixed("version ", s.lostVersions), prefixed("field ", s.removed), prefixed("the old type of ", s.retyped))
}

// summary names the fields if there is room, and else counts them.
func (s schemaChange) summary(room int) string {
	if text := s.describe(func(names []string) string { return strings.Join(names, ", ") }); length(text) <= room {
		return text
	}
	return s.describe(func(names []string) string { return Count(len(names), "field") })
}

func (s schemaChange) describe(list func([]string) string) string {
	parts := slices.Clone(s.versions)
	say := func(verb string, names []string) {
		if len(names) > 0 {
			parts = append(parts, verb+list(names))
		}
	}
	say("adds ", s.added)
	say("removes ", s.removed)
	say("retypes ", s.retyped)
	var counted []string
	if s.rules > 0 {
		counted = append(counted, Count(s.rules, "rule"))
	}
	if s.descriptions > 0 {
		counted = append(counted, Count(s.descriptions, "description"))
	}
	if len(counted) > 0 {
		parts = append(parts, "edits "+strings.Join(counted, ", "))
	}
	return strings.Join(parts, "; ")
}
