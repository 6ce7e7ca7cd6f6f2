package importer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// outsideValues tells the values that an environment took from outside its public files: decrypted, fetched,
// from a variable, or from a file that git does not have in plain text. helmfile does not say where a value came from.
type outsideValues struct {
	// possible is false if the files use no such source.
	possible bool
	// public is the text of the public files, and words are its words.
	public string
	words  *mask.Words
	// known are the texts that certainly came from outside.
	known []string
	// variables has the value of each environment variable that the files read, and referred those that the stack reads too.
	variables map[string]string
	referred  map[string]bool
}

var (
	fetching     = regexp.MustCompile(`ref\+|\b(fetchSecretValue|expandSecretRefs|envExec|readDir)\b|\{\{[^}]*\b(exec |readFile [^"]|readFile *[-|)}])`)
	anyVariable  = regexp.MustCompile(`\{\{[^}]*\b(requiredEnv|env)\b`)
	variableRead = regexp.MustCompile(`\b(?:requiredEnv|env) +"(\w+)"`)
	fileRead     = regexp.MustCompile(`\breadFile +"([^"]+)"`)
)

func newOutsideValues(ctx context.Context, releases []declared) *outsideValues {
	o, seen := &outsideValues{variables: map[string]string{}, referred: map[string]bool{}}, map[string]bool{}
	for _, d := range releases {
		environment := d.state.Environments[d.environment]
		rendered := fields.Leaves(withIntegers(d.state.RenderedValues))
		o.public += d.environment + "\n"
		o.possible = o.possible || len(environment.Secrets) > 0
		for _, file := range environment.Secrets {
			// SOPS leaves the keys readable, and helmfile has decrypted the values.
			for path := range leavesOf(d.state.path(file)) {
				o.addKnown(rendered[path])
			}
		}
		for _, file := range d.sourceFiles() {
			o.read(ctx, file, d.state, seen)
		}
		for path, leaf := range rendered {
			if o.isFetched(path) {
				o.addKnown(leaf)
			}
		}
	}
	o.words = mask.WordsOf(func() []string { return []string{o.public} })
	return o
}

// sourceFiles lists the plain files that a release's values can come from.
func (d declared) sourceFiles() []string {
	files := []string{d.state.file}
	for _, base := range d.state.Bases {
		files = append(files, d.state.files(yaml.Node{Kind: yaml.ScalarNode, Value: base}, "")...)
	}
	for _, entry := range slices.Concat(d.state.Values, d.state.Environments[d.environment].Values) {
		files = append(files, d.state.files(entry, "")...)
	}
	for _, entry := range d.Values {
		files = append(files, d.files(entry)...)
	}
	for _, set := range d.Set {
		if set.File != "" {
			files = append(files, d.state.path(set.File))
		}
	}
	return files
}

// read takes in a file, and those that it reads.
func (o *outsideValues) read(ctx context.Context, file string, state *helmfileState, seen map[string]bool) {
	if seen[file] {
		return
	}
	seen[file] = true
	data, err := userfile.Read(file)
	if err != nil {
		return // helmfile did without it
	}
	text := string(data)
	if inGit(ctx, state.file, file) != inGit(ctx, state.file, state.file) {
		o.possible = true
		o.addKnown(strings.TrimSpace(text))
		for _, leaf := range leavesOf(file) {
			o.addKnown(leaf)
		}
		return
	}
	o.public, o.possible = o.public+text+"\n", o.possible || fetching.MatchString(text) || anyVariable.MatchString(text)
	for _, match := range variableRead.FindAllStringSubmatch(text, -1) {
		o.variables[match[1]] = os.Getenv(match[1])
	}
	for _, match := range fileRead.FindAllStringSubmatch(text, -1) {
		o.read(ctx, userfile.Path(filepath.Dir(file), match[1]), state, seen)
		o.read(ctx, state.path(match[1]), state, seen)
	}
}

// inGit reports whether the helmfile's repository takes a file as it is. It does not if it ignores the file, or has
// a filter for it, as git-crypt does.
func inGit(ctx context.Context, helmfile, file string) bool {
	git := func(arguments ...string) *exec.Cmd {
		return exec.CommandContext(ctx, "git", slices.Concat([]string{"-C", filepath.Dir(helmfile)}, arguments, []string{"--", file})...)
	}
	const notIgnored = 1
	if exit, ok := errors.AsType[*exec.ExitError](git("check-ignore", "--quiet").Run()); !ok || exit.ExitCode() != notIgnored {
		return false
	}
	filter, _ := git("check-attr", "filter").Output() // a failure counts as a filter
	return strings.HasSuffix(string(filter), ": unspecified\n")
}

// leavesOf is empty for a file that is no map.
func leavesOf(file string) map[string]any {
	values, _ := chart.Values([]string{file}, nil, nil)
	return fields.Leaves(withIntegers(values))
}

func (o *outsideValues) addKnown(leaf any) {
	if canBeSecret(leaf) {
		o.known = appendNew(o.known, fmt.Sprint(leaf))
	}
}

func (o *outsideValues) isFetched(path string) bool {
	return slices.ContainsFunc(assignments(o.public, path), fetching.MatchString)
}

// isLiteral reports whether a public file gives that key that value.
func (o *outsideValues) isLiteral(path, text string) bool {
	literal := regexp.MustCompile(`^["']?` + regexp.QuoteMeta(text) + `["']?\s*([,}#]|$)`)
	return slices.ContainsFunc(assignments(o.public, path), literal.MatchString)
}

// isKnown reports whether a value is fetched at its key, or has a text that came from outside.
func (o *outsideValues) isKnown(path, text string) bool {
	const shortestPart = 4 // a shorter text is part of many by chance
	return o.isFetched(path) || slices.ContainsFunc(o.known, func(known string) bool {
		return len(known) > 1 && known == text || len(known) >= shortestPart && strings.Contains(text, known)
	})
}

// isPublic is for a value that is not literal. Public words alone do not prove it, since a weak password can be made of those.
func (o *outsideValues) isPublic(path string, leaf any) bool {
	text := fmt.Sprint(leaf)
	return !looksLikeCredential(path, leaf) && !o.isKnown(path, text) && (o.words.Has(text) || !longWord.MatchString(text))
}

// variableOf names the environment variable that a value is, if any: one that its key reads, or else one that alone explains it.
func (o *outsideValues) variableOf(path string, leaf any) (found string) {
	text, isText := leaf.(string)
	for _, name := range slices.Sorted(maps.Keys(o.variables)) {
		readsIt := func(written string) bool { return strings.Contains(written, `"`+name+`"`) }
		switch {
		case o.variables[name] != fmt.Sprint(leaf):
		case isText && slices.ContainsFunc(assignments(o.public, path), readsIt):
			return name
		case !o.isPublic(path, leaf) && !o.isKnown(path, text):
			found = name
		}
	}
	return found
}

var longWord = regexp.MustCompile(`[\pL\pN]{2}`)

// extract names, by path, the values that must not be written in plain text, and gives the stage those that it knows.
func (o *outsideValues) extract(values map[string]any, id string, s *stage, problem func(string, ...any)) map[string]string {
	names, leaves := map[string]string{}, fields.Leaves(values)
	for _, path := range slices.Sorted(maps.Keys(leaves)) {
		leaf := leaves[path]
		switch text := fmt.Sprint(leaf); {
		case !o.possible || !canBeSecret(leaf):
			continue
		case strings.Contains(text, "ref+"):
			names[path] = secretName(id, path)
			problem("%s comes from a secret store: set the environment variable %s to it", path, names[path])
		case o.isLiteral(path, text):
			continue
		case o.variableOf(path, leaf) != "":
			names[path] = o.variableOf(path, leaf)
			o.referred[names[path]] = true
		case o.isPublic(path, leaf):
			continue
		default:
			names[path] = s.addSecret(id, path, text)
			s.needsEncryption = true
		}
		if _, isText := leaf.(string); !isText {
			problem("the number at %s may come from a secret, so it is now the text ${secret.%s}", path, names[path])
		}
	}
	return names
}

// noteVariables lists the environment variables that the stack no longer reads.
func (o *outsideValues) noteVariables(report *Report) {
	for _, name := range slices.Sorted(maps.Keys(o.variables)) {
		if !o.referred[name] {
			report.note("variable "+name, "the stack has what the templates gave during the import, and does not read it. Use a param if it is to vary")
		}
	}
}
