package compiler

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler/internal/digest"
	"github.com/alchemy/alchemy/compiler/internal/owners"
	"github.com/alchemy/alchemy/compiler/internal/shape"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
)

var (
	//go:embed starter/yaml.txt
	yamlStarter string
	//go:embed starter/cue.txt
	cueStarter string
)

// Init writes a small stack, named after dir or its project, and returns the files that it wrote. It overwrites nothing.
func Init(dir string, cue bool) (written []string, err error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if existing := owners.StackAt(filepath.Clean(dir)); existing != "" {
		return nil, fmt.Errorf("there is a stack at %s already, and nothing is overwritten", existing)
	}
	named := strings.NewReplacer("STACK_NAME", stackName(absolute)).Replace
	type file struct{ name, content string }
	files := []file{{filepath.Join(dir, "alchemy.yaml"), named(yamlStarter)}}
	if cue {
		// Stock cue finds the schema in the module. A folder that is a module already keeps its module file.
		files = []file{{filepath.Join(dir, "alchemy.cue"), named(cueStarter)}}
		for _, f := range []file{{usercue.ModuleFile, usercue.Module}, {usercue.SchemaFile, string(shape.Source())}} {
			f.name = filepath.Join(dir, filepath.FromSlash(f.name))
			if _, err := os.Lstat(f.name); errors.Is(err, fs.ErrNotExist) {
				files = append(files, f)
			}
		}
	}
	for _, f := range files {
		if err := create(f.name, f.content); err != nil {
			return written, err
		}
		written = append(written, f.name)
	}
	return written, nil
}

func create(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// genericFolders are found in many repositories. Two stacks with such a name would share one state.
var genericFolders = strings.Fields(`alchemy app apps cd chart charts ci cluster clusters config configs deploy deployment deployments deploys
	dev devops env envs environments gitops helm infra infrastructure k8s kube kubernetes kustomize manifest manifests ops
	prod production src stack stacks staging`)

// stackName is the name of the nearest folder that says what the project is, short enough to take a stage after it.
func stackName(dir string) string {
	const longest = 40
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		name := strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-"), "-")
		if name != "" && !slices.Contains(genericFolders, name) {
			return digest.Fit(name, longest)
		}
	}
	return "app"
}
