package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/compiler"
	"github.com/alchemy/alchemy/internal/dev/testcluster"
)

func TestTheWorkloadGetsItsHostAndPasswordInOneApply(t *testing.T) {
	cluster, ctx := testcluster.Start(t, testcluster.Options{NoControllers: true}), t.Context()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	go run(ctx, cluster.Dynamic)
	plan, err := compiler.Compile(ctx, "..", compiler.Options{})
	must(err)
	var said strings.Builder
	deployer := applier.New(applier.Options{Kubeconfig: cluster.Kubeconfig, WaitTimeout: time.Minute, Verbose: true, Events: func(e applier.Event) { fmt.Fprintln(&said, e) }})
	inShop := cluster.Client.CoreV1().Secrets("shop")

	// deploy returns the password that the pods get, and their template's annotations.
	deploy := func() (password, annotations string) {
		result, err := deployer.Apply(ctx, plan)
		must(err)
		must(json.NewEncoder(&said).Encode(result))
		login, err := inShop.Get(ctx, "shop-app", metav1.GetOptions{})
		must(err)
		env, err := inShop.Get(ctx, "web-env", metav1.GetOptions{})
		must(err)
		web, err := cluster.Client.AppsV1().Deployments("shop").Get(ctx, "web", metav1.GetOptions{})
		must(err)
		if host := web.Spec.Template.Spec.Containers[0].Env[0]; host.Value != "shop-rw.shop" || !bytes.Equal(env.Data["DB_PASSWORD"], login.Data["password"]) {
			t.Fatalf("the workload has %v, or another password", host)
		}
		return string(login.Data["password"]), fmt.Sprint(web.Spec.Template.Annotations)
	}
	first, before := deploy()
	if changes, err := deployer.Plan(ctx, plan); err != nil || !changes.Empty() {
		t.Fatalf("a second plan has changes, or failed: %v", err)
	}
	must(inShop.Delete(ctx, "shop-app", metav1.DeleteOptions{}))
	second, after := deploy()
	if first == second || before == after {
		t.Error("the password was not rotated, or the pods did not roll")
	}

	stored, err := cluster.Client.CoreV1().Secrets("").List(ctx, metav1.ListOptions{LabelSelector: "alchemy/stack=shop"})
	must(err)
	for _, secret := range stored.Items {
		for _, data := range secret.Data {
			zip, err := gzip.NewReader(bytes.NewReader(data))
			must(err)
			_, err = io.Copy(&said, zip)
			must(err)
		}
	}
	if len(stored.Items) < 3 || strings.Contains(said.String(), first) || strings.Contains(said.String(), second) {
		t.Errorf("a password is in the output or in one of the %d Secrets of the state and its revisions", len(stored.Items))
	}
}
