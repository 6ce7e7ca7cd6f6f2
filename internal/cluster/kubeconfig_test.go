package cluster_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/schema"
)

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my config")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func kubeconfigFor(name string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: %[1]s
clusters: [{name: %[1]s, cluster: {server: "https://%[1]s.invalid"}}]
users: [{name: %[1]s, user: {token: t}}]
contexts: [{name: %[1]s, context: {cluster: %[1]s, user: %[1]s}}]
`, name)
}

func TestKubeconfigResolvesAsKubectlDoes(t *testing.T) {
	t.Setenv("KUBECONFIG", save(t, kubeconfigFor("one"))+string(os.PathListSeparator)+save(t, kubeconfigFor("two")))
	windows := save(t, "\ufeff"+strings.ReplaceAll(kubeconfigFor("three"), "\n", "\r\n"))
	for want, route := range map[string]schema.Connection{
		"one":   {Registry: "registry.invalid"},
		"two":   {Context: "two"},
		"three": {Kubeconfig: windows},
	} {
		access, err := cluster.Kubeconfig(route).Connect(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		route.Context = want
		if access.Name != want || access.Route != route || access.Config.Host != "https://"+want+".invalid" {
			t.Errorf("%s: got %s at %s by %+v", want, access.Name, access.Config.Host, access.Route)
		}
	}
}

func TestKubeconfigErrors(t *testing.T) {
	t.Setenv("KUBECONFIG", save(t, ""))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for name, c := range map[string]struct {
		route       schema.Connection
		unreachable bool
		want        []string
	}{
		"empty":           {schema.Connection{}, false, []string{"no current context", "--sandbox"}},
		"missing context": {schema.Connection{Kubeconfig: save(t, kubeconfigFor("one")), Context: "prod"}, true, []string{`"prod"`, "it has one", "--sandbox"}},
		"missing file":    {schema.Connection{Kubeconfig: filepath.Join(t.TempDir(), "lost")}, true, []string{"lost does not exist", "--sandbox"}},
		"not YAML":        {schema.Connection{Kubeconfig: save(t, "{")}, false, []string{"my config"}},
		"missing cluster": {schema.Connection{Kubeconfig: save(t, "contexts: [{name: a, context: {cluster: b}}]"), Context: "a"}, false, []string{`cluster "b" is not defined`}},
	} {
		_, err := cluster.Kubeconfig(c.route).Connect(t.Context())
		if err == nil || errors.Is(err, cluster.ErrUnreachable) != c.unreachable {
			t.Errorf("%s: got %v, want unreachable to be %v", name, err, c.unreachable)
			continue
		}
		for _, want := range c.want {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %q lacks %q", name, err, want)
			}
		}
	}
}
