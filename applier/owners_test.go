package applier_test

import (
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

// newOwnersWorld is on the cluster where no test damages a state, which every other stack would see.
func newOwnersWorld(t *testing.T) *world {
	t.Parallel()
	return worldOn(t, testcluster.Bare(t))
}

func withValue(name, value string) string {
	return manifest(name, configMap(name, "data: {v: "+value+"}"))
}

func TestOneStackDoesNotOverwriteAnother(t *testing.T) {
	w := newOwnersWorld(t)
	other := w.neighbour("other")
	other.top = "state: {namespace: NS-states}"
	w.apply(withValue("x", "one"))
	other.fails(of(withValue("x", "two"), anchor), "stack shop", "ConfigMap NS/x", "`alchemy apply --take-over`")
	other.equal("writes", other.allWrites(), []string{})
	other.contains(strings.Join(other.apply(withValue("x", "one")).Changes.Notes, ""), "`alchemy state move --from-stack shop --from-state-namespace NS x`")
	w.fails(of(withValue("x", "two")), "stack other")

	other.options.TakeOver = true
	other.contains(summary(other.apply(withValue("x", "two")).Changes), "this changes ConfigMap NS/x, which stack shop has too")
	w.equal("the other record", w.recorded(), of("x: ConfigMap x"))
	_, err := w.applier().Drift(t.Context(), w.stack(), applier.DriftOptions{Revert: true})
	w.refused(err, "`alchemy drift --revert --take-over`")
	w.equal("the value", w.live(configMap("x"), ".data.v"), "two")

	role := func(verb string) string {
		return manifest("r", doc("rbac.authorization.k8s.io/v1", "ClusterRole", "NS", "rules: [{apiGroups: [''], resources: [pods], verbs: ["+verb+"]}]"))
	}
	other.options.TakeOver = false
	w.apply(role("get"))
	other.fails(of(role("list")), "ClusterRole NS")
	other.apply(role("get"))
	other.contains(summary(other.apply(role("list")).Changes), "this changes ClusterRole NS, which stack shop has too")
}

func TestAWorkloadAndAReleaseMoveWithoutAFlag(t *testing.T) {
	w := newOwnersWorld(t)
	other := w.neighbour("other")
	stack := of("web: {kind: Deployment, image: web, env: {PW: '${secret.PW}'}}", theChart)
	for _, s := range []*world{w, other} {
		s.secrets["PW"] = "the-password"
		s.chart(configMap("c", "data: {revision: '{{ .Release.Revision }}'}"), secret("s", "stringData: {password: '{{ randAlphaNum 16 }}'}"),
			"{{ if .Release.IsInstall }}"+configMap("first")+"{{ end }}")
		s.apply(stack...)
	}
	other.equal("recorded", strings.Contains(strings.Join(other.recorded(), ","), "first"), false)
	other.secrets["PW"] = "another-password"
	other.fails(stack, "Secret NS/web-env")
}

func TestStacksMergeANamespace(t *testing.T) {
	w := newOwnersWorld(t)
	other := w.neighbour("other")
	labelled := func(labels string) string { return manifest("ns", namespace("NS-more, labels: {"+labels+"}")) }
	w.apply(labelled("enforce: restricted, both: x"))
	other.fails(of(labelled("enforce: privileged")), "Namespace NS-more", "--take-over")
	other.apply(labelled("team: a, both: x"))
	other.apply(labelled("owner: b"))
	w.equal("labels", w.live(namespace("NS-more"), ".metadata.labels"), `{"both":"x","enforce":"restricted","kubernetes.io/metadata.name":"NS-more","owner":"b"}`)
	w.apply(labelled("enforce: restricted"))
	w.equal("labels", w.live(namespace("NS-more"), ".metadata.labels"), `{"enforce":"restricted","kubernetes.io/metadata.name":"NS-more","owner":"b"}`)
}

func TestWhatAHiddenStateMayHaveIsOrphaned(t *testing.T) {
	w := newOwnersWorld(t)
	platform, peer := w.neighbour("platform"), w.neighbour("peer")
	platform.top = "state: {namespace: NS-states}"
	platform.apply(withValue("hidden", "x"))
	w.restricted()
	peer.restricted()
	peer.apply(withValue("moved", "x"), withValue("shared", "x"))
	w.create("someone", configMap("unmanaged"))
	w.apply(withValue("hidden", "x"), withValue("moved", "x"), withValue("shared", "x"), withValue("unmanaged", "x"))
	peer.apply(withValue("shared", "x"))
	w.destroy()
	w.contains(w.said(), "ConfigMap NS/hidden kept: a stack whose state cannot be read may have it", "ConfigMap NS/shared kept: stack peer has it")
	w.absent(configMap("moved"), configMap("unmanaged"))
	refused := 0
	for _, r := range w.proxy.Requests() {
		if r.Path == "/api/v1/secrets" && r.Status == http.StatusForbidden {
			refused++
		}
	}
	w.equal("cluster-wide lists", refused, 1)
}

func TestWhatHelmHasTakenBackIsOrphaned(t *testing.T) {
	w := newOwnersWorld(t)
	owned := func(release string) string {
		return "annotations: {meta.helm.sh/release-name: " + release + ", meta.helm.sh/release-namespace: NS}"
	}
	w.create("helm", secret("old.v1, labels: {owner: helm, name: old}"))
	w.create("helm", configMap("adopted, "+owned("old")))
	w.apply(withValue("adopted", "x"), withValue("taken", "x"))
	w.edit(configMap("taken"), w.expand("metadata: {"+owned("new")+"}"))
	w.create("helm", secret("new.v1, labels: {owner: helm, name: new}"))
	w.destroy()
	w.contains(w.said(), "ConfigMap NS/taken kept: Helm's release new has it")
	w.absent(configMap("adopted"))
}

func TestAStateBelongsToOneRepository(t *testing.T) {
	w := newOwnersWorld(t)
	other := w.neighbour(w.name)
	git := func(in *world, args ...string) {
		w.must(exec.Command("git", append(of("-C", in.dir, "-c", "user.name=x", "-c", "user.email=x@example.com", "-c", "commit.gpgsign=false"), args...)...).Run())
	}
	for origin, in := range map[string]*world{"https://ci:token@git.example.com:8443/team/payments.git": w, "git@git.example.com:team/search.git": other} {
		git(in, "init")
		git(in, "remote", "add", "origin", origin)
		git(in, "commit", "--allow-empty", "-m", origin)
	}
	w.apply(withValue("a", "x"))
	w.equal("the origin", w.state().History.Repository.Origin, "git.example.com/team/payments")
	other.fails(of(withValue("b", "x")), "git.example.com/team/payments", "git.example.com/team/search", "ConfigMap NS/a", "`alchemy apply --take-over`")
	other.refused(other.tryDestroy(), "`alchemy destroy --take-over`")

	other.options.Only = of("b")
	other.apply(withValue("b", "x"))
	other.options.Only = nil
	other.fails(of(withValue("b", "x")), "--take-over")

	git(other, "remote", "set-url", "origin", "git@git.example.com:team/payments")
	other.equal("refusals by another address", other.plan(withValue("b", "x")).Refusals, []string{})
	git(other, "remote", "set-url", "origin", "git@git.example.com:fork/payments")
	git(other, "fetch", w.dir)
	other.equal("refusals in a fork", other.plan(withValue("b", "x")).Refusals, []string{})
}

func TestARestoredCopyManagesOnlyTheCopies(t *testing.T) {
	t.Parallel()
	clusters := twoClusters(t)
	original, clone := clusters[0], clusters[1]
	original.apply(withValue("a", "one"), withValue("b", "one"))
	original.apply(withValue("a", "two"), withValue("b", "one"))
	clone.restoreBackup(original.backup("NS"), true, "NS")
	original.proxy.Reset()

	clone.equal("no changes", clone.apply(withValue("a", "two"), withValue("b", "one")).Changes.Empty(), true)
	_, err := clone.applier().Rollback(t.Context(), clone.stack().Stack, applier.RollbackOptions{})
	clone.must(err)
	clone.equal("the copy", clone.live(configMap("a"), ".data.v"), "one")
	clone.fails(of(manifest("a", configMap("a"), "cluster: {context: first}")), "restored copy", "--take-over")
	clone.remove(configMap("b"))
	clone.create("velero-server", configMap("b"))
	clone.destroy()
	clone.absent(configMap("a"))
	clone.present(configMap("b")) // it came after the restore was recognised
	original.equal("writes to the original", original.allWrites(), []string{})
}

func TestAnObjectThatARestoreBringsBackLateIsTheStacks(t *testing.T) {
	w := newOwnersWorld(t)
	stack := of(withValue("pruned", "x"), withValue("destroyed", "x"), withValue("theirs", "x"))
	w.apply(stack...)
	w.restoreBackup(slices.DeleteFunc(w.backup("NS"), func(o unstructured.Unstructured) bool { return o.GetKind() == "ConfigMap" }), true, "NS")
	w.apply(stack...)
	w.create("velero-server", configMap("pruned", "data: {v: x}"))
	w.create("velero-server", configMap("destroyed", "data: {v: x}"))
	w.create("someone", configMap("theirs", "data: {v: x}"))
	w.apply(stack[1:]...)
	w.absent(configMap("pruned"))
	w.destroy()
	w.absent(configMap("destroyed"))
	w.present(configMap("theirs"))
}

func TestARestoredCopyLeavesAThirdClusterToTheOriginal(t *testing.T) {
	t.Parallel()
	clusters := twoClusters(t)
	original, clone := clusters[0], clusters[1]
	edge := worldIn(t, testcluster.Start(t, testcluster.Options{}), original.name, original.ns)
	edge.create("admin", namespace("NS"))
	stack := func(value string) []string {
		there := "cluster: {kubeconfig: " + edge.cluster.Kubeconfig + "}"
		return of(anchor, manifest("a", configMap("a", "data: {v: "+value+"}"), there), manifest("b", configMap("b"), there))
	}
	original.apply(stack("one")...)
	clone.restoreBackup(original.backup("NS"), false, "NS")
	clone.apply(stack("one")...)
	clone.fails(stack("two"), "restored copy", "ConfigMap NS/a", "--take-over")
	clone.options.TakeOver = true
	clone.apply(stack("two")...)
	clone.options.TakeOver = false
	clone.destroy()
	edge.absent(configMap("a"))
	edge.present(configMap("b"))
}

func TestStagesThatCollideAreRefused(t *testing.T) {
	w := newOwnersWorld(t)
	check := func(value string) error {
		w.stack(withValue("c", value), manifest("ns", namespace("NS-more, labels: {team: x}")))
		var stages []applier.Stage
		for _, name := range of("dev", "prod") {
			plan, err := compiler.Compile(t.Context(), w.dir, compiler.Options{Stage: name})
			w.must(err)
			stages = append(stages, applier.Stage{Plan: plan, Options: w.options})
		}
		return applier.PlanStages(t.Context(), stages, 2).Check("")
	}
	w.must(check("same"))
	w.refused(check("'${stack.stage}'"), "stage dev: stage prod writes the same objects with other content: ConfigMap NS/c.")
}

func TestMove(t *testing.T) {
	w := newOwnersWorld(t)
	renamed, split := w.neighbour("renamed"), w.neighbour("split")
	renamed.top = "state: {namespace: NS-states}"
	const workload = "web: {kind: Deployment, image: web, env: {PW: '${secret.PW}'}}"
	for _, s := range []*world{w, renamed, split} {
		s.secrets["PW"] = "the-password"
	}
	move := func(to *world, o applier.MoveOptions) error {
		_, err := to.applier().Move(t.Context(), to.stack().Stack, o)
		to.equal("objects written", to.writes(), []string{})
		return err
	}
	w.apply(workload, withValue("a", "one"))
	w.apply(workload, withValue("a", "two"))
	w.create("admin", namespace("NS-states"))
	w.refused(move(w, applier.MoveOptions{Stack: "shop"}), "own state")
	w.refused(move(split, applier.MoveOptions{Stack: "shpo"}), "not deployed")
	w.refused(move(split, applier.MoveOptions{Stack: "shop", IDs: of("nope")}), "it has: a, web")

	w.must(move(renamed, applier.MoveOptions{Stack: "shop", StateNamespace: w.ns}))
	w.equal("the old namespace's Secrets and ConfigMaps", len(w.backup("NS")), 2)
	w.equal("no changes", renamed.plan(workload, withValue("a", "two")).Empty(), true)
	_, err := renamed.applier().Rollback(t.Context(), renamed.stack().Stack, applier.RollbackOptions{})
	w.must(err)
	w.equal("the value", w.live(configMap("a"), ".data.v"), "one")

	w.must(move(split, applier.MoveOptions{Stack: "renamed", StateNamespace: w.ns + "-states", IDs: of("web")}))
	w.equal("what stays", renamed.recorded(), of("a: ConfigMap a"))
	w.equal("no changes", split.plan(workload).Empty(), true)
	revisions, err := split.applier().History(t.Context(), split.stack().Stack)
	w.must(err)
	w.equal("its first revision", revisions[0].Message, "moved from stack renamed")

	split.apply(workload, manifest("a", configMap("another")))
	w.refused(move(split, applier.MoveOptions{Stack: "renamed", StateNamespace: w.ns + "-states"}), "both stacks have a resource a")
}

func TestAMoveIntoADeployedStackChangesNothing(t *testing.T) {
	for name, ids := range map[string][]string{"a split": of("web", "app"), "a merge": nil} {
		t.Run(name, func(t *testing.T) {
			w := newOwnersWorld(t)
			other, third := w.neighbour("other"), w.neighbour("third")
			moved := of("web: {kind: Deployment, image: web, env: {PW: '${secret.PW}'}}", theChart)
			for _, s := range []*world{w, other, third} {
				s.secrets["PW"] = "the-password"
				s.chart(configMap("shared"), secret("s", "stringData: {url: 'db://{{ randAlphaNum 16 }}@db', pw: '{{ .Values.pw }}'}"),
					configMap("hook, annotations: {helm.sh/hook: pre-upgrade}"))
			}
			w.apply(moved...)
			stack, from := append(moved, manifest("own", configMap("shared"))), w
			other.apply(stack[2])
			third.apply(anchor)
			url, generation := w.live(secret("s"), ".data.url"), w.live(doc("apps/v1", "Deployment", "web"), ".metadata.generation")
			for _, to := range []*world{other, third} {
				_, err := to.applier().Move(t.Context(), to.stack().Stack, applier.MoveOptions{Stack: from.name, IDs: ids})
				w.must(err)
				if to == third {
					stack = append(stack, anchor)
				}
				if to == third && ids != nil {
					stack = slices.Delete(stack, 2, 3)
				}
				to.apply(stack...)
				to.equal("writes", to.allWrites(), []string{})
				to.equal("drift", to.drift(applier.DriftOptions{}, stack...), "")
				from = to
			}

			// Nor does a new id, or a new input with no effect.
			stack[0], stack[1] = "renamed: {kind: Deployment, name: web, image: web, env: {PW: '${secret.PW}'}}", "app: {kind: HelmChart, chart: ./chart, values: {unused: x}}"
			third.apply(stack...)
			w.absent(configMap("hook"))
			w.equal("the generation", w.live(doc("apps/v1", "Deployment", "web"), ".metadata.generation"), generation)

			stack[1] = "app: {kind: HelmChart, chart: ./chart, values: {pw: x}}"
			third.apply(stack...)
			w.present(configMap("hook"))
			w.equal("the generated password", w.live(secret("s"), ".data.url"), url)
		})
	}
}

func TestForgetRespectsProtect(t *testing.T) {
	w := newOwnersWorld(t)
	w.apply(manifest("x", configMap("x"), "protect: true"))
	_, err := w.applier().Forget(t.Context(), w.stack().Stack, "x", false)
	w.refused(err, "x is protected")
	w.equal("recorded", w.recorded(), of("x: ConfigMap x"))
}

func TestAFailedAdoptionDoesNotLockTheOwnerOut(t *testing.T) {
	w := newOwnersWorld(t)
	w.apply(withValue("x", "one"))
	w.neighbour("other").fails(of(anchor, withValue("x", "'${anchor.uid}'")), "--take-over")
	w.apply(withValue("x", "two"))
}

func TestADeleteHookDoesNotOverwriteAnotherStack(t *testing.T) {
	w := newOwnersWorld(t)
	w.neighbour("other").apply(withValue("x", "theirs"))
	w.chart(configMap("c"), configMap("x, annotations: {helm.sh/hook: pre-delete}", "data: {v: hook}"))
	w.apply(theChart)
	w.refused(w.tryDestroy(), "ConfigMap NS/x", "`alchemy destroy --take-over`", "--no-hooks")
	w.equal("writes", w.allWrites(), []string{})
	w.options.TakeOver = true
	w.destroy()
	w.equal("the value", w.live(configMap("x"), ".data.v"), "hook")
}

func TestAReleaseThatLivesOnKeepsItsHooksAndCRDs(t *testing.T) {
	once := secret("once, annotations: {helm.sh/hook: pre-install}")
	for name, takeOver := range map[string]func(w *world){
		"in another stack": func(w *world) {
			other := w.neighbour("other")
			other.dir = w.dir
			other.apply(theChart)
		},
		"in Helm": func(w *world) {
			w.edit(configMap("c"), w.expand("metadata: {annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: NS}}"))
			w.create("helm", secret("app.v1, labels: {owner: helm, name: app}"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newOwnersWorld(t)
			w.chart(configMap("c", "data: {v: x}"), once)
			w.file("chart/crds/widget.yaml", joinDocuments(of(crd("v1"))))
			w.apply(theChart)
			takeOver(w)
			w.destroy()
			w.present(once, crd("v1"))
			w.remove(crd("v1"))
		})
	}
}

func TestAStateInTheObjectsClusterCounts(t *testing.T) {
	t.Parallel()
	clusters := twoClusters(t)
	local, hub := clusters[0], clusters[1]
	local.name = "local"
	remote := func(value string) string {
		return manifest("x", configMap("x", "data: {v: "+value+"}"), "cluster: {context: first}")
	}
	local.apply(withValue("x", "one"))
	hub.fails(of(remote("two")), "stack local, with its state in NS of the objects' cluster", "--take-over")
	hub.apply(remote("one"))
	hub.destroy()
	hub.contains(hub.said(), "kept: stack local has it")
	local.present(configMap("x"))
}

func TestARollbackLeavesWhatWasMovedSince(t *testing.T) {
	for name, ids := range map[string][]string{"a split": of("db"), "a merge": nil} {
		t.Run(name, func(t *testing.T) {
			w := newOwnersWorld(t)
			other := w.neighbour("other")
			w.apply(withValue("db", "one"), withValue("rest", "one"))
			w.apply(withValue("db", "two"), withValue("rest", "two"))
			other.apply(withValue("own", "one"))
			_, err := other.applier().Move(t.Context(), other.stack().Stack, applier.MoveOptions{Stack: w.name, IDs: ids})
			w.must(err)
			if ids != nil {
				w.rollback(1)
				w.equal("recorded", w.recorded(), of("rest: ConfigMap rest"))
				other.apply(withValue("own", "two"), withValue("db", "two"))
			} else {
				other.rollback(3)
			}
			w.equal("the moved object", w.live(configMap("db"), ".data.v"), "two")
			other.rollback(1)
			other.noDeletes()
			w.equal("values", w.live(configMap("rest"), ".data.v")+w.live(configMap("own"), ".data.v"), "oneone")
		})
	}
}

func TestAFieldThatIsDroppedAfterARestoreGoes(t *testing.T) {
	w := newOwnersWorld(t)
	w.secrets["PW"] = "the-password"
	web := func(container string) string { return manifest("web", deployment(container)) }
	keys := func(data string) string { return manifest("c", configMap("c", "data: {"+data+"}")) }
	const env = "env: [{name: PW, value: '${secret.PW}'}"
	w.apply(keys("a: x, b: x, c: x"), web(env+", {name: DEBUG, value: x}], readinessProbe: {httpGet: {port: 80}}"))
	w.edit(configMap("c"), "data: {theirs: x}")
	for _, o := range append(w.backup("NS"), *w.whole(deployment(""))) {
		api := admin{cluster: w.cluster}.api(o.GetKind(), w.ns)
		w.must(api.Delete(t.Context(), o.GetName(), metav1.DeleteOptions{}))
		o.SetResourceVersion("")
		o.SetManagedFields(nil)
		_, err := api.Create(t.Context(), &o, metav1.CreateOptions{FieldManager: "some-backup-tool"})
		w.must(err)
	}

	w.contains(summary(w.apply(keys("a: x, c: x"), web(env+", {name: DEBUG, value: x}], readinessProbe: {httpGet: {port: 80}}")).Changes), `data.b: "x" -> `)
	w.equal("the keys", w.live(configMap("c"), ".data"), `{"a":"x","c":"x","theirs":"x"}`)
	changes := w.apply(keys("a: x"), web(env+"]")).Changes
	w.contains(summary(changes), "env[DEBUG]", "readinessProbe")
	w.equal("who seems to have set the key", changes.Resources[0].Objects[0].Fields[0].Manager, "")
	w.contains(changes.Resources[1].Objects[0].Rollout.Summary, "a new ReplicaSet")
	w.equal("the keys", w.live(configMap("c"), ".data"), `{"a":"x","theirs":"x"}`)
	w.equal("the container", w.live(deployment(""), "..env[*].name}{..readinessProbe"), "PW")
}
