package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/alchemy/alchemy/applier"
	"github.com/alchemy/alchemy/internal/k8s/kubeversion"
	"github.com/alchemy/alchemy/schema"
)

// stackFlags pick a stack's files, its stage and its params.
type stackFlags struct {
	path, stage string
	set         cli.StringSlice
	kubeVersion string
	apiVersions cli.StringSlice
}

func (f *stackFlags) flags() []cli.Flag {
	return []cli.Flag{
		f.fileFlag(),
		&cli.StringFlag{
			Name: "stage", Destination: &f.stage, EnvVars: []string{"ALCHEMY_STAGE"}, DefaultText: "$ALCHEMY_STAGE, or else default",
			Usage: "the `NAME` of the stage",
		},
		&cli.StringSliceFlag{Name: "set", Destination: &f.set, KeepSpace: true, Usage: "override a param, as `NAME=VALUE`; commas and spaces are part of the value"},
	}
}

func (f *stackFlags) fileFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "file", Aliases: []string{"f"}, Destination: &f.path, TakesFile: true,
		Usage: "the `PATH` of a stack file, or of a folder with alchemy.yaml, .yml, .json or a CUE package", DefaultText: "this folder",
	}
}

// kubeVersionFlag is for the commands that have no cluster to ask.
func (f *stackFlags) kubeVersionFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "kube-version", Destination: &f.kubeVersion, DefaultText: "that of the built-in client",
		Usage: "the Kubernetes `VERSION` to validate and render for, such as 1.34",
		Action: func(_ *cli.Context, release string) error {
			_, err := kubeversion.Parse(release)
			return err
		},
	}
}

func (f *stackFlags) apiVersionsFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "api-versions", Destination: &f.apiVersions, Usage: "a `LIST` of GROUP/VERSION[/KIND] that charts see as served, as in helm template"}
}

// valuesFlag is for the commands whose -f may name a chart.
func valuesFlag(files *cli.StringSlice) cli.Flag {
	return &cli.StringSliceFlag{Name: "values", Destination: files, TakesFile: true, Usage: "a values `FILE` for the chart that -f names"}
}

// commaSeparated splits each value of a flag that may also be repeated.
func commaSeparated(values []string) []string {
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' || r == ' ' })
}

// clusterFlags say how to reach clusters.
type clusterFlags struct {
	kubeconfig, context, as string
	asGroups                cli.StringSlice
	sandbox, verbose        bool
	retryTimeout            time.Duration
}

func (f *clusterFlags) flags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "kubeconfig", Destination: &f.kubeconfig, TakesFile: true, Usage: "the kubeconfig `FILE`, as in kubectl"},
		&cli.StringFlag{
			Name: "context", Destination: &f.context, Usage: "the `NAME` of the kubeconfig context; it must not contradict the stack's cluster",
			Action: func(*cli.Context, string) error {
				if f.sandbox {
					return errors.New("--context and --sandbox name different clusters: use one of them")
				}
				return nil
			},
		},
		&cli.StringFlag{Name: "as", Destination: &f.as, Usage: "the `USER` to impersonate on every cluster, as in kubectl"},
		&cli.StringSliceFlag{Name: "as-group", Destination: &f.asGroups, Usage: "a `GROUP` to impersonate, with --as"},
		switchFlag("sandbox", &f.sandbox, "use the local sandbox in place of every cluster, and start it if it is down"),
		timeoutFlag("retry-timeout", &f.retryTimeout, applier.DefaultRetryTimeout, "retry a failing request"),
		switchFlag("verbose", &f.verbose, "print each phase and each request to standard error, with no bodies or credentials"),
	}
}

// deployedFlags find a deployed stack, from its files or by its name.
type deployedFlags struct {
	stack           stackFlags
	cluster         clusterFlags
	name, namespace string
	// found is the stack that the flags led to, if it has been compiled.
	found *schema.Stack
}

func (f *deployedFlags) flags() []cli.Flag {
	return slices.Concat(f.stack.flags(), []cli.Flag{
		&cli.StringFlag{Name: "stack", Destination: &f.name, Usage: "the `NAME` of a deployed stack in the kubeconfig's cluster, in place of -f"},
		&cli.StringFlag{Name: "state-namespace", Destination: &f.namespace, DefaultText: "default", Usage: "with --stack, the `NAMESPACE` of its state"},
	}, f.cluster.flags())
}

func onlyFlag(ids *cli.StringSlice) cli.Flag {
	return &cli.StringSliceFlag{Name: "only", Destination: ids, Usage: "work on only the resource `ID`, which may be a glob, and what it depends on"}
}

func dryRunFlag(on *bool) cli.Flag {
	return switchFlag("dry-run", on, "show the changes and make none")
}

func exitCodeFlag(on *bool) cli.Flag {
	return switchFlag("exit-code", on, "exit 2 if there are changes or outdated sources")
}

func failFastFlag(on *bool) cli.Flag {
	return switchFlag("fail-fast", on, "fail a wait as soon as a rollout is stuck, without waiting for --timeout")
}

// switchFlag is a flag that takes no value.
func switchFlag(name string, on *bool, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Destination: on, Usage: usage, DisableDefaultText: true}
}

// timeoutFlag is a flag for a time limit.
func timeoutFlag(name string, limit *time.Duration, byDefault time.Duration, usage string) cli.Flag {
	return &cli.DurationFlag{
		Name: name, Destination: limit, Value: byDefault,
		DefaultText: strings.Replace(byDefault.String(), "m0s", "m", 1), Usage: usage + " for at most `DURATION`",
		Action: func(_ *cli.Context, given time.Duration) error {
			if given < 0 {
				return fmt.Errorf("--%s cannot be negative", name)
			}
			*limit = max(given, time.Nanosecond) // to the libraries, zero means the default
			return nil
		},
	}
}
