// Package parity_test installs, upgrades and uninstalls charts with the real Helm on one API server and
// with Alchemy on another. After each step it compares the live objects and the order of the hooks.
package parity_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/cluster/conda"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/schema"
)

var cases = flag.String("charts", "testdata", "a folder of cases: each has the charts 1/ and 2/, or chart/ for both, and may have the values 1.yaml and 2.yaml")

const releaseName, stateNamespace = "demo", "kube-public"

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSameAsHelm(t *testing.T) {
	testcluster.SkipIfShort(t)
	helmProgram, err := conda.Program(t.Context(), "helm", "kubernetes-helm=3.19.0")
	must(t, err)
	root, err := filepath.Abs(*cases)
	must(t, err)
	folders, err := os.ReadDir(root)
	must(t, err)
	forHelm, forAlchemy := testcluster.Bare(t), testcluster.Start(t, testcluster.Options{NoControllers: true})
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			c := comparison{
				T: t, dir: filepath.Join(root, folder.Name()), namespace: folder.Name(), helmProgram: helmProgram, helmHome: t.TempDir(),
				helm: newSide(t, forHelm), alchemy: newSide(t, forAlchemy), expected: newExpected(),
			}
			c.run()
		})
	}
}

// comparison is one case.
type comparison struct {
	*testing.T
	dir, namespace        string
	helmProgram, helmHome string
	helm, alchemy         *side
	expected              *expected
}

func (c comparison) run() {
	for _, s := range []*side{c.helm, c.alchemy} {
		_, err := s.cluster.Client.CoreV1().Namespaces().Create(c.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.namespace}}, metav1.CreateOptions{})
		must(c.T, err)
	}
	a := applier.New(applier.Options{Kubeconfig: c.alchemy.proxy.Kubeconfig})
	var plan *schema.Plan
	for n, verb := range []string{"install", "upgrade"} {
		chart, values := c.inputs(n + 1)
		plan = c.compile(chart, values)
		c.expected.unread = append(c.expected.unread, plan)
		c.step([]string{verb, releaseName, chart, "--values", values, "--disable-openapi-validation"}, func() error { _, err := a.Apply(c.Context(), plan); return err })
	}
	report, err := a.Drift(c.Context(), plan, applier.DriftOptions{})
	if must(c.T, err); len(report.Objects) > 0 {
		c.Errorf("drift straight after the upgrade: %+v", report.Objects)
	}
	c.step([]string{"uninstall", releaseName}, func() error { _, err := a.Destroy(c.Context(), &schema.Plan{Stack: plan.Stack}); return err })
}

// inputs finds the chart and the values file of the first or the second step.
func (c comparison) inputs(n int) (chart, values string) {
	firstOf := func(wanted, fallback string) string {
		if _, err := os.Stat(wanted); err != nil {
			return fallback
		}
		return wanted
	}
	empty, numbered := filepath.Join(c.TempDir(), "values.yaml"), filepath.Join(c.dir, fmt.Sprint(n))
	must(c.T, os.WriteFile(empty, nil, 0o600))
	return firstOf(numbered, filepath.Join(c.dir, "chart")), firstOf(numbered+".yaml", empty)
}

func (c comparison) compile(chart, values string) *schema.Plan {
	file := filepath.Join(c.TempDir(), "alchemy.yaml")
	must(c.T, os.WriteFile(file, fmt.Appendf(nil, `name: %[1]s
namespace: %[1]s
state: {namespace: %s}
resources:
  %s: {kind: HelmChart, chart: %q, valuesFiles: [%q]}
`, c.namespace, stateNamespace, releaseName, chart, values), 0o600))
	plan, err := compiler.Compile(c.Context(), file, compiler.Options{})
	must(c.T, err)
	return plan
}

// step does the same with both tools, and compares what they did.
func (c comparison) step(helmArgs []string, alchemy func() error) {
	verb := helmArgs[0]
	var both errgroup.Group
	var helmErr error
	both.Go(func() error { helmErr = c.runHelm(helmArgs); return nil })
	both.Go(alchemy)
	if err := both.Wait(); err != nil || helmErr != nil {
		c.Fatalf("%s:\nHelm:    %v\nAlchemy: %v", verb, helmErr, err)
	}
	helmOrder, alchemyOrder := c.helm.takeWrites(), c.alchemy.takeWrites()
	if !slices.Equal(helmOrder, alchemyOrder) {
		c.Errorf("%s: the order differs\nHelm:    %s\nAlchemy: %s", verb, strings.Join(helmOrder, ", "), strings.Join(alchemyOrder, ", "))
	}
	helmObjects, alchemyObjects := c.helm.objects(), c.alchemy.objects()
	if len(c.expected.others(helmObjects, alchemyObjects, verb)) > 0 {
		must(c.T, c.expected.learn(c.Context(), c.alchemy.version()))
	}
	for _, difference := range c.expected.others(helmObjects, alchemyObjects, verb) {
		c.Errorf("%s: %s", verb, difference)
	}
	if c.Logf("%s: Helm has %d objects, after: %s", verb, len(helmObjects), strings.Join(helmOrder, ", ")); verb == "install" && len(helmObjects) == 0 {
		c.Error("there was nothing to compare")
	}
}

func (c comparison) runHelm(args []string) error {
	helm := exec.CommandContext(c.Context(), c.helmProgram, append(args, "--timeout", "1m", "--namespace", c.namespace, "--kubeconfig", c.helm.proxy.Kubeconfig)...)
	helm.Env = []string{"HOME=" + c.helmHome}
	if output, err := helm.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}
