// Package importer writes a stack for the releases that Helm recorded, or that a helmfile describes. It never writes to a cluster.
package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Import is a stack that is yet to be written.
type Import struct {
	// stages has one stage, called default, if the stack needs none.
	stages []*stage
	// files are further files by their path in the stack's folder, such as those of a saved chart.
	files  map[string][]byte
	Report Report
}

const defaultStage = "default"

// stage is the releases of one cluster or environment.
type stage struct {
	name, context string
	releases      []*release
	// secrets are the values to store, by name.
	secrets map[string]string
	// needsEncryption means that they were decrypted or fetched, so that no file may have them in plain text.
	needsEncryption bool
}

// release is one HelmChart, as one stage has it.
type release struct {
	id string
	chartFields
	// values go into plain files. encrypted are the paths of SOPS files, from the stack's folder, that are merged over them.
	values    map[string]any
	encrypted []string
	// integers are the numbers, by path, that Helm got from --set. A template gets those of a file as floats.
	integers map[string]int64
}

// chartFields are the fields of a HelmChart, in the order in which they are written.
type chartFields struct {
	Kind            string     `yaml:"kind,omitempty"`
	Enabled         *bool      `yaml:"enabled,omitempty"`
	Chart           string     `yaml:"chart,omitempty"`
	Repo            string     `yaml:"repo,omitempty"`
	Version         string     `yaml:"version,omitempty"`
	ReleaseName     string     `yaml:"releaseName,omitempty"`
	Namespace       string     `yaml:"namespace,omitempty"`
	CreateNamespace bool       `yaml:"createNamespace,omitempty"`
	IncludeCRDs     *bool      `yaml:"includeCrds,omitempty"`
	Cluster         connection `yaml:"cluster,omitempty"`
	DependsOn       []string   `yaml:"dependsOn,omitempty,flow"`
	Wait            bool       `yaml:"wait,omitempty"`
	ValuesFiles     []string   `yaml:"valuesFiles,omitempty"`
	Values          valueMap   `yaml:"values,omitempty"`
}

type connection struct {
	Context string `yaml:"context,omitempty"`
}

// Report says what was written, and what the user has yet to do.
type Report struct {
	Files []string `json:"files"`
	// Resources are the ids in the stack.
	Resources []string `json:"resources"`
	// Problems are what could not be imported exactly. Notes are differences that leave the objects the same.
	Problems []Finding `json:"problems"`
	Notes    []Finding `json:"notes"`
}

// Finding is about one place: a release, or a field of a helmfile.
type Finding struct {
	Place   string `json:"place"`
	Message string `json:"message"`
}

func (r *Report) problem(place, format string, arguments ...any) {
	r.Problems = appendNew(r.Problems, Finding{place, fmt.Sprintf(format, arguments...)})
}

func (r *Report) note(place, format string, arguments ...any) {
	r.Notes = appendNew(r.Notes, Finding{place, fmt.Sprintf(format, arguments...)})
}

// appendNew keeps a finding that holds in every environment from being listed for each.
func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// releaseKey identifies a release within one stage.
type releaseKey struct{ context, namespace, name string }

// idsFor names each release's resource after it, and after its namespace too where that is needed.
func idsFor(keys []releaseKey) map[releaseKey]string {
	ids, taken := map[releaseKey]string{}, map[string]bool{}
	for _, id := range reservedIDs {
		taken[id] = true
	}
	for _, key := range keys {
		id := label(key.name)
		if taken[id] || slices.ContainsFunc(keys, func(other releaseKey) bool { return other != key && other.name == key.name }) {
			id = label(key.namespace + "-" + key.name)
		}
		if id[0] <= '9' {
			id = "release-" + id
		}
		id = unused(id, "-", func(id string) bool { return taken[id] })
		ids[key], taken[id] = id, true
	}
	return ids
}

// unused numbers a name if it is taken.
func unused(name, separator string, isTaken func(string) bool) string {
	free := name
	for n := 2; isTaken(free); n++ {
		free = fmt.Sprint(name, separator, n)
	}
	return free
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

// label makes a DNS label of any text.
func label(text string) string {
	if name := strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(text), "-"), "-"); name != "" {
		return name
	}
	return "app"
}
