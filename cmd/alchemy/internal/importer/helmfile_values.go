package importer

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// files lists the files that one entry of values or secrets names. There are none for a map, or for a file that may be missing and is.
func (s *helmfileState) files(entry yaml.Node, prefix string) []string {
	if entry.Kind != yaml.ScalarNode {
		return nil
	}
	matches, _ := filepath.Glob(s.path(prefix + entry.Value)) // helmfile has accepted the pattern
	return matches
}

func (d declared) files(entry yaml.Node) []string { return d.state.files(entry, d.ValuesPathPrefix) }

// setValues merges a release's values in helmfile's order: values, secrets, set.
func (h helmfileImport) setValues(d declared, r *release, s *stage, outside *outsideValues) error {
	values, err := h.mergeValues(d)
	if err != nil {
		return err
	}
	overrides := map[string]any{}
	for n, set := range slices.Concat(d.Set, d.SetString) {
		for _, into := range []map[string]any{values, overrides} {
			if err := set.apply(into, d.state, n >= len(d.Set)); err != nil {
				return fmt.Errorf("set %s: %w", set.Name, err)
			}
		}
	}
	names := outside.extract(values, r.id, s, func(format string, arguments ...any) { h.result.Report.problem(d.place(), format, arguments...) })
	r.values, r.Values = splitSecrets(values, "", names, h.escaper)
	r.integers = map[string]int64{}
	for path, leaf := range fields.Leaves(overrides) {
		if number, isInteger := leaf.(int64); isInteger && names[path] == "" {
			r.integers[path] = number
		}
	}

	for _, entry := range d.Secrets {
		if entry.Kind != yaml.ScalarNode || strings.HasSuffix(entry.Value, ".gotmpl") || strings.Contains(entry.Value, "://") {
			h.result.Report.problem(d.place()+".secrets", "only a local SOPS file that is no template can be imported, so an entry was left out")
			continue
		}
		for _, file := range d.files(entry) {
			r.encrypted = append(r.encrypted, h.relative(file))
			encrypted, err := chart.Values([]string{file}, nil, nil)
			if err != nil {
				return err
			}
			for path := range fields.Leaves(encrypted) {
				if _, isSet := fields.Leaves(overrides)[path]; isSet != (names[path] != "") {
					h.result.Report.problem(d.place(), "%s is also in %s, and the other of the two now counts: remove one", path, shown(file))
				}
			}
		}
	}
	return nil
}

// mergeValues reads a plain file as Helm does. Only helmfile can read a template, a remote file or one that refers to a secret store.
func (h helmfileImport) mergeValues(d declared) (map[string]any, error) {
	var layers []schema.File
	embedded := d.embedded.Values
	for _, entry := range d.Values {
		files, text := d.files(entry), []byte(nil)
		if entry.Kind == yaml.ScalarNode && len(files) == 0 && !strings.Contains(entry.Value, "://") {
			continue
		}
		if len(embedded) == 0 {
			return nil, fmt.Errorf("helmfile did not evaluate %s", entry.Value)
		}
		evaluated := embedded[0]
		embedded = embedded[1:]
		var err error
		if len(files) > 0 {
			if text, err = userfile.Read(files[0]); err != nil {
				return nil, err
			}
		}
		if rewritten := len(files) == 0 || strings.Contains(string(text), "ref+"); rewritten || strings.HasSuffix(files[0], ".gotmpl") {
			// Helm gets a template's text as it is, and the others as helmfile prints them.
			if !rewritten {
				h.reportAmbiguous(shown(files[0]), string(text), evaluated)
			}
			if text, err = yaml.Marshal(&evaluated); err != nil {
				return nil, err
			}
		}
		layers = append(layers, schema.File{Name: entry.Value, Data: text})
	}
	merged, err := chart.MergeValues(layers)
	return withIntegers(merged), err
}

var (
	oldBoolean = regexp.MustCompile(`^([yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$`)
	quoting    = regexp.MustCompile(`^["'|>]|\b(s?quote|toJson|toYaml)\b`)
)

// reportAmbiguous lists the unquoted values and keys of a template that helmfile prints in another way than Helm reads them.
func (h helmfileImport) reportAmbiguous(file, template string, evaluated yaml.Node) {
	const fix = "helmfile and Helm read this %s differently: quote it%s, and import again"
	var values map[string]any
	_ = evaluated.Decode(&values) // what is no map fails the merge
	leaves := fields.Leaves(values)
	for _, path := range slices.Sorted(maps.Keys(leaves)) {
		text, _ := leaves[path].(string)
		if _, isDate := leaves[path].(time.Time); isDate {
			h.result.Report.problem(file+": "+path, fix, "value", "")
		} else if oldBoolean.MatchString(text) && mayBeUnquoted(template, path, text) {
			h.result.Report.problem(file+": "+path, fix, "value", ", or write true or false")
		}
	}
	var checkKeys func(node *yaml.Node)
	checkKeys = func(node *yaml.Node) {
		for n, child := range node.Content {
			if node.Kind == yaml.MappingNode && n%2 == 0 && oldBoolean.MatchString(child.Value) &&
				regexp.MustCompile(`(?m)(^[ -]*|[{,] *)`+child.Value+`:\s`).MatchString(template) {
				h.result.Report.problem(file+": "+child.Value, fix, "key", "")
			}
			checkKeys(child)
		}
	}
	checkKeys(&evaluated)
}

// mayBeUnquoted reports whether a template has the word at that path with no quotes, or an action that may print it so.
func mayBeUnquoted(template, path, word string) bool {
	if regexp.MustCompile(`(?m)[-\[,] *`+word+` *([,\]#]|\r?$)`).MatchString(template) && position.MatchString(path) {
		return true
	}
	return slices.ContainsFunc(assignments(template, path), func(written string) bool {
		return !quoting.MatchString(written) && (strings.HasPrefix(written, word) || strings.Contains(written, "{{"))
	})
}

var (
	position = regexp.MustCompile(`(\[\d+\])+$`)
	lastKey  = regexp.MustCompile(`([^.\[\]"]+|\["[^"]+"\])$`)
)

// assignments finds the last key of a path in YAML that may be a template, and returns the rest of each such line.
func assignments(text, path string) (written []string) {
	key := strings.Trim(lastKey.FindString(position.ReplaceAllString(path, "")), `[]"`)
	for _, at := range regexp.MustCompile(`(?m)(^|[\s{,"'])`+regexp.QuoteMeta(key)+`["']?:[ \t]*`).FindAllStringIndex(text, -1) {
		line, _, _ := strings.Cut(text[at[1]:], "\n")
		written = append(written, line)
	}
	return written
}

func (set helmfileSet) apply(values map[string]any, state *helmfileState, asString bool) error {
	escape := strings.NewReplacer("{", `\{`, "}", `\}`, ",", `\,`).Replace
	name := escape(set.Name)
	switch {
	case set.Value != "":
		return chart.SetValue(values, name+"="+escape(set.Value), asString)
	case set.File != "":
		content, err := userfile.Read(state.path(set.File))
		if err != nil {
			return err
		}
		return chart.SetValue(values, name+"="+escape(strings.ReplaceAll(string(content), `\`, `\\`)), true)
	case len(set.Values) > 0:
		items := make([]string, len(set.Values))
		for n, item := range set.Values {
			items[n] = escape(item)
		}
		return chart.SetValue(values, name+"={"+strings.Join(items, ",")+"}", asString)
	}
	return nil
}
