package chart

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/alchemy/alchemy/internal/source/chart/funcs"
	"github.com/alchemy/alchemy/internal/source/limit"
	"github.com/alchemy/alchemy/schema"
)

// engineJob runs Helm's engine in a worker process, since a template may never end.
var engineJob = limit.NewJob("chart", runEngine)

func init() { engineJob.Serve() }

type engineInput struct {
	// Files arrive without the data of those whose indexes are in Large, which the worker asks for.
	Files       []schema.File
	Large       []int
	ReleaseName string
	Values      map[string]any
	Integers    []int64
	Unfilled    unfilled
	// Env arrives without its Lookup, which the worker asks the caller to do if CanLookup is set.
	Env                    Environment
	CanLookup, IncludeCRDs bool
}

// setFiles leaves the large files to go one by one, since a message takes several times its size on both sides.
func (in *engineInput) setFiles(files []schema.File) {
	const large = 64 << 10
	in.Files = slices.Clone(files)
	for index, file := range files {
		if len(file.Data) >= large {
			in.Files[index].Data, in.Large = nil, append(in.Large, index)
		}
	}
}

type engineOutput struct {
	// Templates has the output of each template by its name.
	Templates  map[string]string
	Notes      string
	Warnings   []string
	Usage      funcs.Usage
	TestedAPIs []string
	// CRDOrder names the files of the crds folders in the order in which Helm installs them.
	CRDOrder []string
}

func runEngine(in engineInput, ask limit.Ask) (out engineOutput, err error) {
	if in.CanLookup {
		in.Env.Lookup = caller(ask).lookup
	}
	for _, index := range in.Large {
		if in.Files[index].Data, err = caller(ask).send(question{WantsFile: true, File: index}); err != nil {
			return out, err
		}
	}
	functions := funcs.New(in.Env.Funcs)
	chart, scope, warnings, err := prepare(in, functions)
	if err != nil {
		return out, err
	}
	unchecked, err := checkValues(chart, scope["Values"].(chartutil.Values), in.Unfilled)
	if err != nil {
		return out, err
	}
	capabilities := scope["Capabilities"].(*chartutil.Capabilities)
	if files := crdFiles(chart, in.Files); in.IncludeCRDs && len(files) > 0 {
		// Helm installs these before it renders, so the templates find their kinds served.
		apis, err := caller(ask).readCRDs(files)
		if err != nil {
			return out, err
		}
		capabilities.APIVersions = slices.Concat(capabilities.APIVersions, apis)
	}
	scope["Capabilities"] = recordTests(capabilities)
	rendered, err := engine.RenderWithClientProvider(chart, scope, lookupClient{lookup: in.Env.Lookup, functions: functions})
	if err != nil {
		return out, explainTemplateError(err)
	}
	return engineOutput{rendered, rendered[path.Join(chart.Name(), "templates", notesFile)], append(warnings, unchecked...), functions.Usage(), testedAPIs, crdOrder(chart)}, nil
}

// prepare returns the chart with only its enabled dependencies, and what its templates see as ".".
func prepare(in engineInput, functions *funcs.Set) (chart *helmchart.Chart, scope chartutil.Values, warnings []string, err error) {
	defaults, err := defaultValues(in.Files)
	if err != nil {
		return nil, nil, nil, err
	}
	env, values := in.Env, helmValues(in.Values, in.Integers...)
	options := chartutil.ReleaseOptions{Name: in.ReleaseName, Namespace: env.Namespace, Revision: max(1, env.Revision), IsInstall: !env.IsUpgrade, IsUpgrade: env.IsUpgrade}
	warnings, err = callHelm(func() error {
		if chart, err = assemble(in.Files, func(name string) bool { return name != chartutil.ValuesfileName }); err != nil {
			return err
		}
		if chart.Metadata.Type == "library" {
			return fmt.Errorf("%s is a library chart, which cannot be installed", chart.Name())
		}
		chart.Values = defaults
		rewriteTemplates(chart, functions)
		if err := mergeDependencyDefaults(chart); err != nil {
			return err
		}
		capabilities, err := env.capabilities(chart)
		if err != nil {
			return err
		}
		if err := chartutil.ProcessDependenciesWithMerge(chart, values); err != nil {
			return err
		}
		// Helm's own check of the schema would go to the network.
		scope, err = chartutil.ToRenderValuesWithSchemaValidation(chart, values, options, capabilities, true)
		return err
	})
	return chart, scope, warnings, err
}

func rewriteTemplates(chart *helmchart.Chart, functions *funcs.Set) {
	for _, file := range chart.Templates {
		file.Data = []byte(functions.Rewrite(chart.Name()+"/"+file.Name, string(file.Data)))
	}
	for _, dependency := range chart.Dependencies() {
		rewriteTemplates(dependency, functions)
	}
}

// crdFiles is the crds folders of the chart and of its enabled dependencies.
func crdFiles(chart *helmchart.Chart, all []schema.File) map[string]crdFile {
	files := map[string]crdFile{}
	for _, crd := range chart.CRDObjects() {
		files[filepath.ToSlash(crd.Filename)] = crdFileOf(crd.File.Data, all)
	}
	return files
}

// crdOrder names the files of the crds folders in the order in which Helm installs them: a chart's own, then those of the
// dependencies that Chart.yaml does not list, then the listed ones'. Helm leaves the unlisted ones in map order, so they are sorted.
func crdOrder(chart *helmchart.Chart) (names []string) {
	for _, file := range chart.Files {
		if strings.HasPrefix(file.Name, "crds/") {
			names = append(names, path.Join(chart.ChartFullPath(), file.Name))
		}
	}
	listedAt := func(c *helmchart.Chart) int {
		return slices.IndexFunc(chart.Metadata.Dependencies, func(d *helmchart.Dependency) bool { return d.Name == c.Name() })
	}
	for _, dependency := range slices.SortedFunc(slices.Values(chart.Dependencies()), func(a, b *helmchart.Chart) int {
		return cmp.Or(cmp.Compare(listedAt(a), listedAt(b)), cmp.Compare(a.Name(), b.Name()))
	}) {
		names = append(names, crdOrder(dependency)...)
	}
	return names
}

func explainTemplateError(err error) error {
	err = errors.New(funcs.Restore(err.Error()))
	// Helm names every call on the way, and a template that includes itself makes a thousand.
	const call, shownAtEachEnd = ": error calling ", 3
	calls := strings.Split(err.Error(), call)
	if skipped := len(calls) - 2*shownAtEachEnd; skipped > shownAtEachEnd {
		first, last := strings.Join(calls[:shownAtEachEnd], call), strings.Join(calls[shownAtEachEnd+skipped:], call)
		return fmt.Errorf("%s: (%d more calls)%s%s", first, skipped, call, last)
	}
	return err
}
