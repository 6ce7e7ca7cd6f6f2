package importer

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/userfile"
	"github.com/alchemy/alchemy/schema"
)

// files lists the files that one entry of values or secrets names. There are none for a map, or for a file that may be missing and is.
func (d declared) files(entry yaml.Node) []string {
	if entry.Kind != yaml.ScalarNode {
		return nil
	}
	matches, _ := filepath.Glob(d.state.path(d.ValuesPathPrefix + entry.Value)) // helmfile has accepted the pattern
	return matches
}

// setValues merges a release's values in helmfile's order: values, secrets, set.
func (h helmfileImport) setValues(d declared, r *release, s *stage, outside outsideValues) error {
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
	for path, leaf := range fields.Leaves(overrides) {
		if printsAsFloat(leaf) {
			h.result.Report.problem(d.place()+".set", "a template may print %s with an exponent now that it is in a file: quote it if the chart takes text", path)
		}
	}
	names := outside.extract(values, r.id, s, func(format string, arguments ...any) { h.result.Report.problem(d.place(), format, arguments...) })
	r.values, r.Values = splitSecrets(values, "", names)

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
		if len(files) == 0 || strings.HasSuffix(files[0], ".gotmpl") || strings.Contains(string(text), "ref+") {
			if len(files) > 0 {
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

var oldBoolean = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off)$`)

// reportAmbiguous lists the unquoted values of a template that helmfile prints in another way than Helm reads them.
func (h helmfileImport) reportAmbiguous(file, template string, evaluated yaml.Node) {
	var values map[string]any
	_ = evaluated.Decode(&values) // what is no map fails the merge
	for path, leaf := range fields.Leaves(values) {
		text, _ := leaf.(string)
		isQuoted := strings.Contains(template, `"`+text+`"`) || strings.Contains(template, "'"+text+"'")
		if _, isDate := leaf.(time.Time); isDate || oldBoolean.MatchString(text) && !isQuoted {
			h.result.Report.problem(file+": "+path, "helmfile and Helm read this value differently: quote it, or write true or false, and import again")
		}
	}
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

// outsideValues tells the values that an environment took from outside its plain files: decrypted, fetched or from a variable.
type outsideValues struct {
	// possible is false if the files use no such source.
	possible bool
	public   *mask.Words
	// variables has the name of each environment variable that the files read, by its value.
	variables map[string]string
}

var (
	outsideSource = regexp.MustCompile(`ref\+|\b(fetchSecretValue|expandSecretRefs|requiredEnv|envExec)\b|\{\{[^}]*\b(env|exec) `)
	variableRead  = regexp.MustCompile(`\b(?:requiredEnv|env) +"(\w+)"`)
)

func newOutsideValues(releases []declared) outsideValues {
	o, files := outsideValues{variables: map[string]string{}}, map[string]bool{}
	texts := []string{}
	for _, d := range releases {
		environment := d.state.Environments[d.environment]
		o.possible = o.possible || len(environment.Secrets) > 0
		texts, files[d.state.file] = append(texts, d.environment), true
		for _, base := range d.state.Bases {
			files[d.state.path(base)] = true
		}
		for _, entry := range slices.Concat(environment.Values, d.Values) {
			for _, file := range d.files(entry) {
				files[file] = true
			}
		}
	}
	for file := range files {
		text, _ := userfile.Read(file) // one that is remote makes fewer words public
		texts, o.possible = append(texts, string(text)), o.possible || outsideSource.Match(text)
		for _, match := range variableRead.FindAllSubmatch(text, -1) {
			o.variables[os.Getenv(string(match[1]))] = string(match[1])
		}
	}
	o.public = mask.WordsOf(func() []string { return texts })
	return o
}

var longWord = regexp.MustCompile(`[\pL\pN]{2}`)

// extract names, by path, the values that must not be written in plain text, and gives the stage those that it knows.
func (o outsideValues) extract(values map[string]any, id string, s *stage, problem func(string, ...any)) map[string]string {
	names, leaves := map[string]string{}, fields.Leaves(values)
	for _, path := range slices.Sorted(maps.Keys(leaves)) {
		_, isText := leaves[path].(string)
		_, isBoolean := leaves[path].(bool)
		switch text := fmt.Sprint(leaves[path]); {
		case !o.possible || isBoolean || leaves[path] == nil || !longWord.MatchString(text):
			continue
		case strings.Contains(text, "ref+"):
			names[path] = secretName(id, path)
			problem("%s comes from a secret store: set the environment variable %s to it", path, names[path])
		case o.public.Has(text):
			continue
		case o.variables[text] != "":
			names[path] = o.variables[text]
		default:
			names[path] = s.addSecret(id, path, text)
			s.needsEncryption = true
		}
		if !isText {
			problem("the number at %s may come from a secret, so it is now the text ${secret.%s}", path, names[path])
		}
	}
	return names
}
