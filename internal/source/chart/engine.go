package chart

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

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
	Templates map[string]string
	Notes     string
	Warnings  []string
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
	chart, scope, warnings, err := prepare(in)
	if err != nil {
		return out, err
	}
	unchecked, err := checkValues(chart, scope["Values"].(chartutil.Values), in.Unfilled)
	if err != nil {
		return out, err
	}
	if files := crdFiles(chart, in.Files); in.IncludeCRDs && len(files) > 0 {
		// Helm installs these before it renders, so the templates find their kinds served.
		apis, err := caller(ask).readCRDs(files)
		if err != nil {
			return out, err
		}
		capabilities := scope["Capabilities"].(*chartutil.Capabilities)
		capabilities.APIVersions = slices.Concat(capabilities.APIVersions, apis)
	}
	rendered, err := in.Env.execute(chart, scope)
	if err != nil {
		return out, explainTemplateError(err)
	}
	return engineOutput{rendered, rendered[path.Join(chart.Name(), "templates", notesFile)], append(warnings, unchecked...)}, nil
}

// prepare returns the chart with only its enabled dependencies, and what its templates see as ".".
func prepare(in engineInput) (chart *helmchart.Chart, scope chartutil.Values, warnings []string, err error) {
	defaults, err := defaultValues(in.Files)
	if err != nil {
		return nil, nil, nil, err
	}
	env, values := in.Env, helmValues(in.Values)
	options := chartutil.ReleaseOptions{Name: in.ReleaseName, Namespace: env.Namespace, Revision: max(1, env.Revision), IsInstall: !env.IsUpgrade, IsUpgrade: env.IsUpgrade}
	warnings, err = callHelm(func() error {
		if chart, err = assemble(in.Files, func(name string) bool { return name != chartutil.ValuesfileName }); err != nil {
			return err
		}
		if chart.Metadata.Type == "library" {
			return fmt.Errorf("%s is a library chart, which cannot be installed", chart.Name())
		}
		chart.Values = defaults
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

// crdFiles is the crds folders of the chart and of its enabled dependencies.
func crdFiles(chart *helmchart.Chart, all []schema.File) map[string]crdFile {
	files := map[string]crdFile{}
	for _, crd := range chart.CRDObjects() {
		files[filepath.ToSlash(crd.Filename)] = crdFileOf(crd.File.Data, all)
	}
	return files
}

// helm4Function finds the template functions that Helm 4.3 has and Helm 3 lacks.
var helm4Function = regexp.MustCompile(`function "(mustTo(?:Yaml|Toml|Duration)|` +
	`duration(?:Seconds|(?:Milli|Micro|Nano)seconds|Minutes|Hours|Days|Weeks|RoundTo|TruncateTo))" not defined`)

func explainTemplateError(err error) error {
	if found := helm4Function.FindStringSubmatch(err.Error()); found != nil {
		return fmt.Errorf("%w: only Helm 4 has %s, and Alchemy renders with Helm 3: use a version of the chart that supports Helm 3", err, found[1])
	}
	// Helm names every call on the way, and a template that includes itself makes a thousand.
	const call, shownAtEachEnd = ": error calling ", 3
	calls := strings.Split(err.Error(), call)
	if skipped := len(calls) - 2*shownAtEachEnd; skipped > shownAtEachEnd {
		first, last := strings.Join(calls[:shownAtEachEnd], call), strings.Join(calls[shownAtEachEnd+skipped:], call)
		return fmt.Errorf("%s: (%d more calls)%s%s", first, skipped, call, last)
	}
	return err
}
