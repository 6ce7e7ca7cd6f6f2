package check

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/schema"
)

func TestMain(m *testing.M) { os.Exit(testcluster.Main(m)) }

func TestVerdictsAreTheServers(t *testing.T) {
	cluster := testcluster.Start(t, testcluster.Options{NoControllers: true})
	info, err := cluster.Client.Discovery().ServerVersion()
	if err != nil {
		t.Fatal(err)
	}
	if err := send(t, cluster, read(t, "crd.yaml")[0]); err != nil {
		t.Fatal(err)
	}
	dryRun := func(o schema.Object) error { return send(t, cluster, o, metav1.DryRunAll) }
	widget := valid(t, "Widget")
	served := func(context.Context) (bool, error) { return !apierrors.IsNotFound(dryRun(widget)), nil }
	if err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 2*time.Minute, true, served); err != nil {
		t.Fatal(err)
	}

	t.Run("APIs has what the server serves", func(t *testing.T) {
		apis, err := APIs(info.GitVersion)
		_, lists, listErr := cluster.Client.Discovery().ServerGroupsAndResources()
		if err != nil || listErr != nil {
			t.Fatal(err, listErr)
		}
		unserved := slices.DeleteFunc(slices.Clone(apis), func(api string) bool { return unicode.IsUpper(rune(path.Base(api)[0])) })
		for _, list := range lists {
			unserved = slices.DeleteFunc(unserved, func(api string) bool { return api == list.GroupVersion })
			for _, resource := range list.APIResources {
				if api := list.GroupVersion + "/" + resource.Kind; resource.Kind != "Widget" && !strings.Contains(resource.Name, "/") && !slices.Contains(apis, api) {
					t.Errorf("%s is missing", api)
				}
			}
		}
		if len(unserved) > 0 {
			t.Errorf("the server does not serve %q", unserved)
		}
	})
	t.Run("both accept the valid objects", func(t *testing.T) {
		for _, o := range read(t, "valid.yaml") {
			if problems, err := problemsOf(t, o, info.GitVersion), dryRun(o); len(problems) > 0 || err != nil {
				t.Errorf("%s: %q, %v", o.Source, problems, err)
			}
		}
	})
	t.Run("the server refuses each mistake", func(t *testing.T) {
		for _, m := range mistakes {
			if dryRun(with(valid(t, m.kind), m.pointer, decode(t, m.value))) == nil {
				t.Errorf("the server accepts %s %s = %s", m.kind, m.pointer, m.value)
			}
		}
	})
	t.Run("nothing that the server accepts is refused", func(t *testing.T) {
		odd := decode(t, `[null, "", " 1 ", "A b", "1st", "0%", 0, 70000, 0.5, true, [], {}, {stray: null}, {stray: x}]`).([]any)
		crd, refused := read(t, "crd.yaml")[0], 0
		for _, original := range read(t, "valid.yaml") {
			for _, pointer := range pointers("", original.Body) {
				for _, value := range odd {
					o := with(original, pointer, value)
					problems, _, _ := Objects([]schema.Object{crd, o}, info.GitVersion)
					if len(problems) == 0 {
						continue
					}
					if refused++; dryRun(o) == nil {
						t.Errorf("the server accepts %s %s = %#v: %v", original.Body["kind"], pointer, value, problems)
					}
				}
			}
		}
		if refused < 1000 {
			t.Errorf("only %d changes were refused", refused)
		}
	})
}

func send(t *testing.T, cluster *testcluster.Cluster, o schema.Object, dryRun ...string) error {
	u := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(o.Body)}
	kind := u.GroupVersionKind()
	namespaced, builtin := object.BuiltinScope(kind.GroupKind())
	namespace := ""
	if namespaced || !builtin {
		namespace = cmp.Or(u.GetNamespace(), "default")
	}
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	_, err := cluster.Dynamic.Resource(resource).Namespace(namespace).Apply(t.Context(), u.GetName(), u, metav1.ApplyOptions{FieldManager: "test", DryRun: dryRun})
	return err
}

// pointers lists every place in a value.
func pointers(at string, value any) []string {
	var found []string
	add := func(step string, inner any) {
		pointer := at + "/" + strings.ReplaceAll(step, "/", "~1")
		found = append(append(found, pointer), pointers(pointer, inner)...)
	}
	switch v := value.(type) {
	case map[string]any:
		for name, inner := range v {
			add(name, inner)
		}
	case []any:
		for i, item := range v {
			add(strconv.Itoa(i), item)
		}
	}
	return found
}

// with is a copy of the object that has value at the pointer.
func with(o schema.Object, pointer string, value any) schema.Object {
	o.Body = runtime.DeepCopyJSON(o.Body)
	var set func(parent any, steps []string) any
	set = func(parent any, steps []string) any {
		if len(steps) == 0 {
			return value
		}
		if list, ok := parent.([]any); ok {
			i, _ := strconv.Atoi(steps[0])
			list[i] = set(list[i], steps[1:])
			return list
		}
		fields, name := parent.(map[string]any), strings.ReplaceAll(steps[0], "~1", "/")
		fields[name] = set(fields[name], steps[1:])
		return fields
	}
	set(o.Body, strings.Split(pointer, "/")[1:])
	return o
}
