package kustomize

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/internal/source/manifest"
	"github.com/alchemy/alchemy/schema"
)

// buildJob runs kustomize's library in a worker process, since a few lines of patches or replacements can grow without end.
var buildJob = limit.NewJob("kustomize", buildInWorker)

func init() { buildJob.Serve() }

type buildInput struct {
	Dir string
	// ChangesSchema means that the build replaces the OpenAPI schema, which kustomize keeps in a global.
	ChangesSchema bool
}

// run builds the kustomization in a virtual folder of the disk, and returns each object's JSON.
func run(ctx context.Context, d *disk, dir string) ([][]byte, error) {
	changesSchema := slices.ContainsFunc(d.kustomizations, func(k *kustomization) bool { return k.changesSchema })
	return buildJob.Run(ctx, buildInput{dir, changesSchema}, d.answer)
}

func buildInWorker(in buildInput, ask limit.Ask) (objects [][]byte, err error) {
	if in.ChangesSchema {
		defer openapi.ResetOpenAPI()
	}
	err = manifest.WithKustomize(schema.Position{}, func() error {
		options := krusty.MakeDefaultOptions()
		options.LoadRestrictions = types.LoadRestrictionsNone // the disk has its own
		built, err := krusty.MakeKustomizer(options).Run(callersDisk{filesys.MakeFsInMemory(), ask}, in.Dir)
		if err != nil {
			return err
		}
		for _, resource := range built.Resources() {
			text, err := resource.MarshalJSON()
			if err != nil {
				return err
			}
			objects = append(objects, text)
		}
		return nil
	})
	return objects, err
}

// callersDisk is a worker's view of the disk. A question is one of these letters, and then a path.
type callersDisk struct {
	// FileSystem is empty. A build calls only ReadFile and CleanedAbs.
	filesys.FileSystem
	ask limit.Ask
}

const readFile, cleanPath = 'r', 'c'

type cleanedPath struct {
	Dir  filesys.ConfirmedDir
	File string
}

func (d callersDisk) ReadFile(path string) ([]byte, error) {
	return d.ask(append([]byte{readFile}, path...))
}

func (d callersDisk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	var cleaned cleanedPath
	answer, err := d.ask(append([]byte{cleanPath}, path...))
	if err == nil {
		err = json.Unmarshal(answer, &cleaned)
	}
	return cleaned.Dir, cleaned.File, err
}

func (d *disk) answer(question []byte) ([]byte, error) {
	path := string(question[1:])
	if question[0] == readFile {
		return d.ReadFile(path)
	}
	dir, file, err := d.CleanedAbs(path)
	answer, encodeErr := json.Marshal(cleanedPath{dir, file})
	return answer, errors.Join(err, encodeErr)
}
