package assemble

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/alchemy/alchemy/compiler/internal/settings"
	"github.com/alchemy/alchemy/compiler/internal/tree"
	"github.com/alchemy/alchemy/internal/secret/secrets"
	"github.com/alchemy/alchemy/schema"
)

// addSecretFiles gives the plan the stage's `secrets`, and checks what can be checked with no key.
func (result *Result) addSecretFiles(s *settings.Settings) {
	report := tree.Report{Root: s.Root}
	var files []*secrets.File
	written := s.Root.Get("secrets")
	for _, name := range written.Elements() {
		if name.IsBroken() {
			continue
		}
		file, err := secrets.Open(s.Stack.Dir, schema.SecretFile{Path: filepath.ToSlash(s.Files.FromStack(name).Text)})
		if err != nil {
			report.Add(name, err.Error(), "")
			continue
		}
		files, result.Plan.Secrets = append(files, file), append(result.Plan.Secrets, file.Planned)
	}
	slices.Reverse(files)
	if len(files) > 0 && len(files) == len(written.Elements()) {
		for _, name := range secretNames(result.Plan) {
			i := slices.IndexFunc(files, func(f *secrets.File) bool { return f.Has(name) })
			if i < 0 {
				result.Notes = append(result.Notes, fmt.Sprintf("${secret.%s} is in no secrets file of the stage %s, so the environment must set it", name, s.Stack.Stage))
			} else if err := files[i].Check(name); err != nil {
				report.Add(written, err.Error(), "")
			}
		}
	}
	result.Diagnostics = append(result.Diagnostics, report.Diagnostics...)
}

func secretNames(plan *schema.Plan) (names []string) {
	for _, r := range plan.Resources {
		for _, part := range secrets.Parts(&r) {
			if part.Kind == schema.PartSecret {
				names = append(names, part.Text)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
