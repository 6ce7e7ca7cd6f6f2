package chart

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/alchemy/alchemy/internal/k8s/object"
)

func helmRecord(packed []byte) map[string]any {
	return map[string]any{
		"metadata": map[string]any{"name": "record"},
		"data":     map[string]any{"release": base64.StdEncoding.EncodeToString(base64.StdEncoding.AppendEncode(nil, packed))},
	}
}

func TestHelmsRecords(t *testing.T) {
	// Revision n has the one object cn.
	for statuses, want := range map[string]string{
		"":                           "0 false false []",
		"superseded deployed":        "2 true false [c2]",
		"superseded deployed failed": "3 true false [c3 c2]",
		"failed":                     "1 true false [c1]",
		"deployed pending-upgrade":   "2 true true [c2 c1]",
		"superseded uninstalled":     "2 false false []",
	} {
		var secrets []map[string]any
		for n, status := range strings.Fields(statuses) {
			var packed bytes.Buffer
			writer := gzip.NewWriter(&packed)
			stored := map[string]any{"name": "demo", "version": n + 1, "info": map[string]any{"status": status}, "manifest": configMap(fmt.Sprint("c", n+1))}
			equal(t, errors.Join(json.NewEncoder(writer).Encode(stored), writer.Close()), nil)
			secrets = append(secrets, helmRecord(packed.Bytes()))
		}
		found, err := ReadHelmRelease(secrets)
		equal(t, err, nil)
		var names []string
		for _, key := range found.Objects {
			names = append(names, key.Name)
		}
		equal(t, fmt.Sprint(found.Revision, found.Installed, found.Busy, names), want)
	}
	_, err := ReadHelmRelease([]map[string]any{helmRecord([]byte("cut"))})
	wantError(t, err, "Secret record: it is damaged")
}

func TestHooksAreInHelmsOrder(t *testing.T) {
	var text string
	for _, hook := range []string{"Job name: b 0", "Zebra name: b 0", "Secret name: b 0", "ServiceAccount name: c 0", "Job name: a 0", "Job generateName: z- 0", "Job name: y -1"} {
		words := strings.Fields(hook)
		text += fmt.Sprintf("---\n{apiVersion: v1, kind: %s, metadata: {%s '%s', annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: '%s'}}}\n",
			words[0], words[1], words[2], words[3])
	}
	var order []int
	for _, o := range render(t, chartOf(tree{"templates/a.yaml": text}), nil, Environment{}).Objects {
		order = append(order, o.Hook.Order)
	}
	equal(t, order, []int{4, 5, 3, 6, 2, 1, 0})
}

func TestAGeneratedNameIsNewOnlyForANewRevision(t *testing.T) {
	hook := "---\n{apiVersion: batch/v1, kind: Job, metadata: {generateName: " + strings.Repeat("a", 70) + ", annotations: {helm.sh/hook: pre-upgrade}}}\n"
	c, seen := chartOf(tree{"templates/a.yaml": hook + hook}), map[string]bool{}
	for _, revision := range []int{0, 1, 2, 2} {
		for _, o := range render(t, c, nil, Environment{Revision: revision}).Objects {
			name := object.KeyOf(o.Body).Name
			seen[name] = true
			equal(t, len(name), 63)
		}
	}
	equal(t, len(seen), 4)
}
