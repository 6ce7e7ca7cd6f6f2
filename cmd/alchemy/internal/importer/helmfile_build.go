package importer

import (
	"bytes"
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

	"github.com/alchemy/alchemy/internal/source/userfile"
)

// helmfileState is one file of a helmfile, as `helmfile build` prints it with its templates evaluated.
type helmfileState struct {
	// file is its absolute path.
	file         string
	KubeContext  string `yaml:"kubeContext"`
	Namespace    string
	Bases        []string
	Values       []yaml.Node
	Environments map[string]struct {
		Values      []yaml.Node
		Secrets     []string
		KubeContext string `yaml:"kubeContext"`
	}
	HelmDefaults   helmfileSettings `yaml:"helmDefaults"`
	Repositories   []helmfileRepository
	Releases       []helmfileRelease
	RenderedValues map[string]any       `yaml:"renderedvalues"`
	Other          map[string]yaml.Node `yaml:",inline"`
}

// helmfileSettings go on a release, or under helmDefaults.
type helmfileSettings struct {
	KubeContext     string               `yaml:"kubeContext"`
	Wait            *bool                `yaml:"wait"`
	CreateNamespace *bool                `yaml:"createNamespace"`
	SkipCRDs        *bool                `yaml:"skipCRDs"`
	Other           map[string]yaml.Node `yaml:",inline"`
}

type helmfileRepository struct {
	Name, URL string
	OCI       bool
	Other     map[string]yaml.Node `yaml:",inline"`
}

type helmfileRelease struct {
	Name, Namespace, Chart, Version, Condition string
	Installed                                  *bool
	Needs                                      []string
	Labels                                     map[string]string
	// Values and Secrets have a file's path or a map in each entry.
	Values, Secrets  []yaml.Node
	ValuesPathPrefix string `yaml:"valuesPathPrefix"`
	Set              []helmfileSet
	SetString        []helmfileSet `yaml:"setString"`
	settings         helmfileSettings
}

// UnmarshalYAML also reads the settings. A struct can have only one map of other fields.
func (r *helmfileRelease) UnmarshalYAML(node *yaml.Node) error {
	type fields helmfileRelease
	return errors.Join(node.Decode((*fields)(r)), node.Decode(&r.settings))
}

type helmfileSet struct {
	Name, Value, File string
	Values            []string
}

var sourceComment = regexp.MustCompile(`(?m)^---\n#  Source: (.*)\n`)

// build has the user's helmfile evaluate an environment. embed puts the content of each values file in place of its path.
func build(ctx context.Context, path, environment string, embed bool) (states []*helmfileState, err error) {
	command := exec.CommandContext(ctx, "helmfile", "--file", path, "--environment", environment, "--allow-no-matching-release", "build", fmt.Sprint("--embed-values=", embed))
	// Even a build runs the prepare hooks, which must not reach a cluster.
	command.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull)
	var complaint bytes.Buffer
	command.Stderr = &complaint
	output, err := command.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("the helmfile binary is not on PATH; it is needed to evaluate the templates")
	} else if err != nil {
		return nil, fmt.Errorf("`helmfile --environment %s build` failed: %s", environment, strings.TrimSpace(complaint.String()))
	}
	files := sourceComment.FindAllStringSubmatch(string(output), -1)
	for n, text := range sourceComment.Split(string(output), -1)[1:] {
		state := &helmfileState{file: files[n][1]}
		if err := yaml.Unmarshal([]byte(text), state); err != nil {
			return nil, fmt.Errorf("reading what `helmfile build` printed for %s: %w", state.file, err)
		}
		states = append(states, state)
	}
	return states, nil
}

func (s *helmfileState) path(written string) string {
	return userfile.Path(filepath.Dir(s.file), written)
}

var (
	topLevelBlock = regexp.MustCompile(`(?m)^(environments|bases):.*\n((?:[ \t#{-].*\n|\n)*)`)
	controlLine   = regexp.MustCompile(`(?m)^(\s*\{\{[^}]*\}\}\s*|---.*)$`)
	action        = regexp.MustCompile(`\{\{.*?\}\}`)
)

// declaredEnvironments finds the names in a file and its bases, or in a folder's files. helmfile has no command that lists
// them, and a template may not evaluate until one is chosen.
func declaredEnvironments(path string, seen map[string]bool) (names []string, err error) {
	if seen[path] {
		return nil, nil
	}
	seen[path] = true
	var further []string
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		further, _ = filepath.Glob(filepath.Join(path, "*.yaml*"))
	} else {
		data, err := userfile.Read(path)
		if err != nil {
			return nil, err
		}
		text := action.ReplaceAllString(controlLine.ReplaceAllString(strings.ReplaceAll(string(data), "\r\n", "\n")+"\n", ""), "x")
		for _, block := range topLevelBlock.FindAllString(text, -1) {
			var declared struct {
				Environments map[string]yaml.Node
				Bases        []string
			}
			if err := yaml.Unmarshal([]byte(block), &declared); err != nil {
				return nil, fmt.Errorf("cannot tell the environments of %s: name each with --environment", path)
			}
			names = slices.AppendSeq(names, maps.Keys(declared.Environments))
			for _, base := range declared.Bases {
				matches, _ := filepath.Glob(userfile.Path(filepath.Dir(path), base))
				further = append(further, matches...)
			}
		}
	}
	for _, file := range further {
		more, err := declaredEnvironments(file, seen)
		if err != nil {
			return nil, err
		}
		names = append(names, more...)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
