package eks

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"k8s.io/client-go/rest"

	"github.com/alchemy/alchemy/internal/cluster"
	"github.com/alchemy/alchemy/internal/cluster/eks/ekstest"
	"github.com/alchemy/alchemy/schema"
)

var shop = cluster.Owner{Stack: "shop", Stage: "live"}

func policies(names ...string) []string {
	var arns []string
	for _, name := range names {
		arns = append(arns, ekstest.PolicyPrefix+name)
	}
	return arns
}

func workload(name string, policyNames ...string) cluster.Workload {
	return cluster.Workload{
		Owner: shop, ID: name, Namespace: "shop", Name: name,
		WantsRepository: true, Identity: &schema.Identity{ManagedPolicyARNs: policies(policyNames...)},
	}
}

func provide(t *testing.T, c cluster.Cloud, w cluster.Workload) error {
	if _, err := c.Repository(t.Context(), w); err != nil {
		return err
	}
	return c.Identify(t.Context(), w)
}

func remove(t *testing.T, c cluster.Cloud, resources []cluster.CloudResource) error {
	for _, r := range slices.Backward(resources) {
		if err := c.Remove(t.Context(), shop, r); err != nil {
			return err
		}
	}
	return nil
}

func wantPolicies(t *testing.T, fake *ekstest.AWS, names ...string) {
	t.Helper()
	all := fake.Resources()
	if len(all) != 3 || !slices.Equal(all[1].Policies, policies(names...)) || !strings.HasSuffix(all[2].Role, "/"+all[1].Name) {
		t.Fatalf("got %+v, want a repository, a role with %v, and its association", all, names)
	}
}

func wantNothing(t *testing.T, fake *ekstest.AWS) {
	t.Helper()
	if left := fake.Resources(); len(left) > 0 {
		t.Fatalf("left behind: %+v", left)
	}
}

func writes(calls []string) []string {
	return slices.DeleteFunc(calls, func(call string) bool {
		return strings.Contains(call, ":Get") || strings.Contains(call, ":List") || strings.Contains(call, ":Describe")
	})
}

func TestKeptInStepWithTheWorkload(t *testing.T) {
	fake, eksCluster := startAWS(t)
	fake.Lag(2)
	c, w := New(prod, ekstest.Account).Cloud(), workload("api", "A", "B", "A")
	must(t, provide(t, c, w))
	wantPolicies(t, fake, "A", "B")

	repository, err := c.Repository(t.Context(), w)
	must(t, err)
	reference, err := name.ParseReference(repository.Address)
	must(t, err)
	must(t, remote.Write(reference, empty.Image, remote.WithAuth(repository.Auth)))

	fake.TakeCalls()
	must(t, provide(t, c, w))
	if sent := writes(fake.TakeCalls()); len(sent) > 0 {
		t.Errorf("with no change it sent %v", sent)
	}

	w.ID = "backend"
	must(t, provide(t, c, w))
	if sent := writes(fake.TakeCalls()); !slices.Equal(sent, []string{"ecr:TagResource", "iam:TagRole", "eks:TagResource"}) {
		t.Errorf("for a new id it sent %v", sent)
	}
	for _, r := range fake.Resources() {
		if r.Tags[stackTag] != "shop" || r.Tags[stageTag] != "live" || r.Tags[idTag] != "backend" {
			t.Errorf("%s has the tags %v", r.Type, r.Tags)
		}
	}

	fake.AddInlinePolicy(fake.Resources()[1].Name, "by-hand")
	eksCluster.SetRole("arn:aws:iam::111122223333:role/other")
	must(t, provide(t, c, workload("api", "B", "C")))
	wantPolicies(t, fake, "B", "C")

	for range 2 {
		must(t, remove(t, c, c.Needs(w)))
		wantNothing(t, fake)
	}
}

func TestAMistypedPolicyFailsAtOnceAndTakesNoRightAway(t *testing.T) {
	fake, _ := startAWS(t)
	c, w := New(prod, "").Cloud(), workload("api", "A")
	must(t, provide(t, c, w))
	fake.TakeCalls()
	w.Identity.ManagedPolicyARNs = []string{"arn:aws:iam::111122223333:policy/typo"}
	if err := c.Identify(t.Context(), w); err == nil || !strings.Contains(err.Error(), "policy/typo does not exist") {
		t.Errorf("got %v", err)
	}
	if sent := writes(fake.TakeCalls()); len(sent) != 1 {
		t.Errorf("it sent %v", sent)
	}
	wantPolicies(t, fake, "A")
}

func TestAFullRoleCanSwapAllItsPolicies(t *testing.T) {
	fake, _ := startAWS(t)
	c := New(prod, "").Cloud()
	for _, letters := range []string{"ABCDEFGHIJ", "KLMNOPQRST"} {
		must(t, provide(t, c, workload("api", strings.Split(letters, "")...)))
		wantPolicies(t, fake, strings.Split(letters, "")...)
	}
}

func TestWhatLacksTheTagsIsNeitherTakenNorDeleted(t *testing.T) {
	for i, resourceType := range []string{repositoryType, roleType, associationType} {
		for _, tag := range []string{stackTag, stageTag} {
			fake, _ := startAWS(t)
			c, w := New(prod, "").Cloud(), workload("api", "A")
			must(t, provide(t, c, w))
			delete(fake.Resources()[i].Tags, tag)
			fake.TakeCalls()
			for _, err := range []error{provide(t, c, w), c.Remove(t.Context(), shop, c.Needs(w)[i])} {
				if !errors.Is(err, cluster.ErrNotOurs) {
					t.Errorf("%s without %s: got %v", resourceType, tag, err)
				}
			}
			if sent := writes(fake.TakeCalls()); len(sent) > 0 {
				t.Errorf("%s without %s: it sent %v", resourceType, tag, sent)
			}
		}
	}
}

func TestAnotherAccountIsNeverTakenForClean(t *testing.T) {
	fake, _ := startAWS(t)
	fake.SwitchAccount("444455556666")
	c, w := New(prod, ekstest.Account).Cloud(), workload("api")
	_, findErr := c.Find(t.Context(), shop)
	for _, err := range []error{findErr, provide(t, c, w), remove(t, c, c.Needs(w))} {
		if !errors.Is(err, cluster.ErrUnreachable) {
			t.Errorf("got %v", err)
		}
	}
}

func TestFindsOnlyItsOwnAlsoWhenTheClusterIsGone(t *testing.T) {
	for name, lose := range map[string]func(*ekstest.Cluster){
		"active":   func(*ekstest.Cluster) {},
		"deleting": func(c *ekstest.Cluster) { c.SetStatus("DELETING") },
		"deleted":  (*ekstest.Cluster).Delete,
	} {
		fake, eksCluster := startAWS(t)
		fake.AddCluster("test", &rest.Config{})
		c, otherStage := New(prod, "").Cloud(), workload("preview")
		otherStage.Stage = "pr-1"
		must(t, provide(t, c, otherStage))
		must(t, provide(t, New(schema.Connection{EKS: schema.EKS{Name: "test"}}, "").Cloud(), workload("api")))
		must(t, provide(t, c, workload("api", "A", "B")))
		must(t, provide(t, c, workload("web")))

		lose(eksCluster)
		api, web := c.Needs(workload("api")), c.Needs(workload("web"))
		want := []cluster.CloudResource{api[0], web[0], api[1], web[1], api[2], web[2]}
		if name != "active" {
			want = want[:4]
		}
		found, err := c.Find(t.Context(), shop)
		must(t, err)
		if !reflect.DeepEqual(found, want) {
			t.Errorf("%s: found %v, want %v", name, found, want)
		}
		must(t, remove(t, c, slices.Concat(api, web)))
		if found, err = c.Find(t.Context(), shop); err != nil || len(found) > 0 {
			t.Errorf("%s: then found %v, %v", name, found, err)
		}
	}
}

func TestEveryCallCanBeCutAndRepeated(t *testing.T) {
	fake, _ := startAWS(t)
	c, first, second := New(prod, "").Cloud(), workload("api", "A", "B"), workload("api", "B", "C")
	steps := []func() error{
		func() error { return provide(t, c, first) },
		func() error { return provide(t, c, second) },
		func() error { return remove(t, c, c.Needs(first)) },
	}
	for _, step := range steps {
		must(t, step())
	}
	for cut := range fake.TakeCalls() {
		for _, after := range []bool{false, true} {
			calls, failures := 0, 0
			fake.Intercept(func(string) ekstest.Fault {
				if calls++; calls == cut+1 {
					return ekstest.Fault{Status: 500, After: after}
				}
				return ekstest.Fault{}
			})
			for i, step := range steps {
				if step() != nil {
					failures++
					must(t, step())
				}
				if i == 1 {
					wantPolicies(t, fake, "B", "C")
				}
			}
			wantNothing(t, fake)
			if failures != 1 {
				t.Errorf("a fault at call %d was reported %d times", cut, failures)
			}
		}
	}
}

func TestACreateWhoseAnswerIsLostIsFoundAgain(t *testing.T) {
	fake, _ := startAWS(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "2")
	lost := map[string]bool{}
	fake.Intercept(func(call string) (fault ekstest.Fault) {
		if strings.Contains(call, ":Create") && !lost[call] {
			lost[call], fault = true, ekstest.Fault{Reset: true, After: true}
		}
		return fault
	})
	must(t, provide(t, New(prod, "").Cloud(), workload("api", "A")))
	wantPolicies(t, fake, "A")
}

func TestLongAndOddNamesFitAWS(t *testing.T) {
	fake, _ := startAWS(t)
	c := New(prod, "").Cloud()
	for i, text := range []string{"a", "0--0", strings.Repeat("a", 63), strings.Repeat("a-", 31) + "a", strings.Repeat("ab-", 20) + "a"} {
		w := workload(text + ".x")
		w.Stack, w.Stage, w.Namespace, w.ID = text, text, text, strings.Repeat("Id_", 100)
		must(t, provide(t, c, w))
		if made := len(fake.Resources()); made != 3*(i+1) {
			t.Fatalf("%s: %d resources", text, made)
		}
	}
}

func TestNamesAreFixedAndDistinct(t *testing.T) {
	here, w := location{"eu-west-1", "prod"}, workload("api")
	// A change to these would orphan the roles and images of every deployed stack.
	if got := fmt.Sprint(here.roleName(w), " ", here.repositoryName(w)); got != "alchemy-shop-live-api-3362ff57c8fc alchemy/shop/live/api-3362ff57c8fc" {
		t.Errorf("got %s", got)
	}
	long := strings.Repeat("a", 60)
	seen := map[string]bool{}
	for differing := range 7 {
		parts := []string{long, long, long, long, long, long, ""}
		parts[differing] += "b"
		p := location{parts[0], parts[1]}
		w := cluster.Workload{Owner: cluster.Owner{Stack: parts[2], Stage: parts[3]}, Namespace: parts[4], Name: parts[5]}
		seen[p.roleName(w)], seen[p.repositoryName(w)] = true, true
	}
	if len(seen) != 14 {
		t.Errorf("%d distinct names, want 14", len(seen))
	}
}

func TestAConcurrentChangeInIAMIsRetried(t *testing.T) {
	fake, _ := startAWS(t)
	refused := map[string]bool{}
	fake.Intercept(func(call string) ekstest.Fault {
		if !strings.HasPrefix(call, "iam:") || len(writes([]string{call})) == 0 || refused[call] {
			return ekstest.Fault{}
		}
		refused[call] = true
		return ekstest.Fault{Status: http.StatusConflict, Code: "ConcurrentModification"}
	})
	c, w := New(prod, "").Cloud(), workload("api", "A")
	must(t, provide(t, c, w))
	wantPolicies(t, fake, "A")
	must(t, remove(t, c, c.Needs(w)))
	wantNothing(t, fake)
	if len(refused) != 4 {
		t.Errorf("refused %v, want the create, the attach, the detach and the delete", refused)
	}
}
