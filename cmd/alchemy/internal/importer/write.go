package importer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/secret/sops"
	"github.com/alchemy/alchemy/internal/source/chart"
	"github.com/alchemy/alchemy/internal/source/lockfile"
	"github.com/alchemy/alchemy/schema"
)

// privateDir holds the secrets that cannot be encrypted. It has a .gitignore of its own, so that the user's stays as it is.
const privateDir = "private/"

// CheckFolder fails if a folder has a stack already.
func CheckFolder(dir string) error {
	return refuseExisting(dir, []string{stackFile, "alchemy.yml", "alchemy.json", "alchemy.cue", lockfile.Name})
}

func refuseExisting(dir string, names []string) error {
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s exists, and import overwrites nothing: choose another --dir", filepath.Join(dir, name))
		}
	}
	return nil
}

// Write writes the stack into a folder, or nothing if one of its files exists. It then locks the stack, and reads it back.
func (i *Import) Write(ctx context.Context, dir string, o compiler.Options) error {
	if i.Report.Resources = i.ids(); len(i.Report.Resources) == 0 {
		return nil
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	secretFiles := map[string]string{}
	for _, s := range i.stages {
		if len(s.secrets) == 0 {
			continue
		}
		if secretFiles[s.name], err = i.addSecretsFile(ctx, absolute, s); err != nil {
			return err
		}
	}
	const longestName = 40
	name := label(filepath.Base(absolute))
	files, err := i.layout(label(name[:min(len(name), longestName)]), secretFiles)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(files))
	claimed := names
	if slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, privateDir) }) {
		// It is written first, and only into a new folder, where it hides none of the user's files.
		files[privateDir+".gitignore"], names = []byte("*\n"), slices.Concat([]string{privateDir + ".gitignore"}, names)
		claimed = append(claimed, privateDir)
	}
	if err := refuseExisting(dir, claimed); err != nil {
		return err
	}
	for _, name := range names {
		mode := fs.FileMode(0o666)
		if strings.HasPrefix(name, privateDir) {
			mode = 0o600
		}
		if err := create(filepath.Join(dir, name), files[name], mode); err != nil {
			for _, written := range i.Report.Files {
				err = errors.Join(err, os.Remove(written))
			}
			return err
		}
		i.Report.Files = append(i.Report.Files, filepath.Join(dir, name))
	}
	i.lockAndVerify(ctx, filepath.Join(dir, stackFile), o)
	return context.Cause(ctx)
}

// addSecretsFile encrypts a stage's secrets if a .sops.yaml has a rule for one of the usual names, and returns the file's path.
func (i *Import) addSecretsFile(ctx context.Context, dir string, s *stage) (string, error) {
	secrets := valueMap{}
	for name, text := range s.secrets {
		secrets[name] = text
	}
	plain, err := encode(secrets)
	if err != nil {
		return "", err
	}
	base := strings.TrimSuffix("secrets."+s.name, "."+defaultStage)
	for _, name := range []string{base + ".enc.yaml", base + ".sops.yaml", base + ".yaml"} {
		ciphertext, err := sops.Encrypt(ctx, filepath.Join(dir, name), plain)
		if !errors.Is(err, sops.ErrNoRule) {
			i.files[name] = ciphertext
			return name, err
		}
	}
	if s.needsEncryption {
		i.Report.problem("stage "+s.name, "no .sops.yaml applies, so these secrets were not stored. Add one and import again, or set them in the environment: %s",
			strings.Join(slices.Sorted(maps.Keys(s.secrets)), ", "))
		return "", nil
	}
	name := privateDir + base + ".yaml"
	i.files[name] = plain
	i.Report.note(name, "it holds credentials in plain text, since no .sops.yaml applies. Only you can read it, and git ignores it")
	return name, nil
}

func create(name string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// lockAndVerify reports a stack that does not compile, or whose values are not read as they were meant.
func (i *Import) lockAndVerify(ctx context.Context, file string, o compiler.Options) {
	pins, err := compiler.Lock(ctx, file, o)
	if err != nil {
		i.Report.problem(file, "fix this, and then run `alchemy lock`: %v", err)
		return
	}
	if len(pins) > 0 {
		i.Report.Files = append(i.Report.Files, filepath.Join(filepath.Dir(file), lockfile.Name))
	}
	for _, s := range i.stages {
		o.Stage = s.name
		plan, err := compiler.Compile(ctx, file, o)
		if err != nil {
			i.Report.problem(file, "%v", err)
			continue
		}
		for _, r := range s.releases {
			if n := slices.IndexFunc(plan.Resources, func(c schema.Resource) bool { return c.ID == r.id }); n >= 0 {
				i.verify(ctx, r, plan.Resources[n].Chart)
			}
		}
	}
}

func (i *Import) verify(ctx context.Context, r *release, compiled *schema.Chart) {
	read, own := fields.Leaves(withIntegers(compiled.Values)), fields.Leaves(withIntegers(r.values))
	for _, path := range slices.Sorted(maps.Keys(own)) {
		if len(r.encrypted) == 0 && !reflect.DeepEqual(read[path], own[path]) {
			i.Report.problem(r.id, "the value %s is not read back as it was written: check it", path)
		}
	}
	if len(r.integers) == 0 {
		return
	}
	renderWith := func(integers ...int64) (bodies, error) {
		c := *compiled
		c.Integers = integers
		return renderer{chart: &c, env: chart.Environment{Namespace: r.Namespace}}.render(ctx, c.Values, false)
	}
	fromFile, fileErr := renderWith()
	for _, path := range slices.Sorted(maps.Keys(r.integers)) {
		fromSet, setErr := renderWith(r.integers[path])
		if !reflect.DeepEqual(fromFile, fromSet) || fileErr != nil && setErr != nil && printsAsFloat(r.integers[path]) {
			i.Report.problem(r.id, "the chart renders %s in another way now that the number is in a file and not in `set`: quote it if the chart takes text", path)
		}
	}
}
