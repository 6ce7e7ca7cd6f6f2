package owners

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/alchemy/alchemy/compiler/internal/policy"
	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/source"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/compiler/internal/usercue"
	"github.com/alchemy/alchemy/compiler/internal/userkind"
	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/internal/source/userfile"
)

// newCandidate finds the files and folders that a stack reads in any stage. For
// one that is too broken to tell, that is its whole folder, and the CUE module that it may import from.
func newCandidate(ctx context.Context, stack string) candidate {
	c := candidate{path: stack}
	if err := c.readInputs(limit.GivingUp(ctx)); err != nil {
		if info, err := os.Stat(stack); err != nil || !info.IsDir() {
			stack = filepath.Dir(stack)
		}
		c.inputs = append(c.inputs, stack)
		if !userfile.IsYAMLOrJSON(c.path) {
			c.addModuleOf(stack)
		}
	}
	return c
}

// addModuleOf is for CUE that does not compile, and so cannot tell what it imports or embeds.
func (c *candidate) addModuleOf(folder string) {
	if root := usercue.ModuleRoot(folder); root != "" {
		c.inputs = append(c.inputs, root)
	}
}

func (c *candidate) readInputs(ctx context.Context) error {
	src, err := source.Open(c.path)
	if err != nil {
		return err
	}
	stages, err := settings.ReadStages(ctx, src)
	if err != nil {
		return err
	}
	for _, st := range stages.Every() {
		s, err := settings.Read(ctx, src, st, nil)
		if err != nil {
			return err
		}
		c.inputs, c.patterns = append(c.inputs, s.Files.Own...), s.Files.Patterns
		for _, file := range s.Root.Get("secrets").Elements() {
			c.inputs = append(c.inputs, userfile.Path(src.Dir, s.Files.FromStack(file).Text))
		}
		kinds := userkind.Expand(ctx, s)
		policies := policy.Read(ctx, s)
		c.cueFiles = slices.Concat(c.cueFiles, kinds.Files, policies.Files)
		if src.CUE != nil {
			c.cueFiles = append(c.cueFiles, s.Files.Own...)
		}
		if src.CUE != nil && len(s.Diagnostics) > 0 {
			c.addModuleOf(src.Dir)
		}
		// A package's folder counts as a whole, for the file that is new or does not compile.
		for _, entry := range slices.Concat(s.Root.Get("kinds").Elements(), s.Root.Get("policies").Elements()) {
			folder := userfile.Path(src.Dir, entry.Text)
			if !isUnder(src.Dir, folder) {
				c.inputs = append(c.inputs, folder)
			}
			if len(kinds.Diagnostics)+len(policies.Diagnostics) > 0 {
				c.addModuleOf(folder)
			}
		}
		for _, r := range kinds.Resources {
			for _, name := range s.Paths(r.Spec) {
				c.inputs = withLinked(c.inputs, userfile.Path(src.Dir, name))
			}
		}
	}
	return nil
}

// withLinked adds a path, and whatever local paths its kustomization or its Chart.yaml names.
func withLinked(inputs []string, path string) []string {
	if slices.Contains(inputs, path) {
		return inputs
	}
	inputs = append(inputs, path)
	dir := path
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) {
		dir = filepath.Dir(path)
	}
	for _, name := range append(konfig.RecognizedKustomizationFileNames(), "Chart.yaml") {
		data, _ := userfile.ReadText(filepath.Join(dir, name))
		index, _ := tree.ParseYAML(name, data)
		index.Each(func(n *tree.Node) {
			// A generator's file may be written key=path.
			written := strings.TrimPrefix(n.Text[strings.IndexByte(n.Text, '=')+1:], "file://")
			// A path that does not exist may be that of a file which was just deleted.
			if written != "" {
				inputs = withLinked(inputs, filepath.Join(dir, written))
			}
		})
	}
	return inputs
}
