package main

import (
	"context"
	"strconv"

	"github.com/rogpeppe/go-internal/testscript"
	corev1 "k8s.io/api/core/v1"

	"github.com/alchemy/alchemy/internal/dev/testcluster"
	"github.com/alchemy/alchemy/internal/rollout/rollouttest"
)

// podsCommand stands in for a node, in the script's namespace. Lines are logged with Go's escapes undone.
//
//	pods roll DEPLOYMENT [LINE...]
//	pods unpullable DEPLOYMENT
//	pods crash DEPLOYMENT [LINE...]
//	pods exit JOB CODE
func podsCommand(cluster *testcluster.Cluster) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		stage := rollouttest.Stage{Client: cluster.Client, Namespace: ts.Getenv("NS"), Controllers: cluster.Controllers}
		verb, name, rest := args[0], args[1], args[2:]
		var pods []*corev1.Pod
		var err error
		switch verb {
		case "roll":
			pods, err = stage.Roll(name)
		case "unpullable":
			_, err = stage.Stall(name, rollouttest.Waiting("ImagePullBackOff", "no such image"))
		case "crash":
			pods, err = stage.Stall(name, rollouttest.Crashing(3))
		case "exit":
			code, _ := strconv.Atoi(rest[0])
			err = stage.EndJob(name, int32(code))
		default:
			ts.Fatalf("pods cannot %s", verb)
		}
		ts.Check(err)
		if len(pods) == 0 || len(rest) == 0 {
			return
		}
		kubelet, err := stage.StartKubelet(context.Background())
		ts.Check(err)
		ts.Defer(kubelet.Close)
		for i, line := range rest {
			text, err := strconv.Unquote(`"` + line + `"`)
			ts.Check(err)
			ts.Check(kubelet.Log(context.Background(), pods[i%len(pods)].Name, verb == "crash", text))
		}
	}
}
