package kube

import (
	"context"
	"net/http"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

var webhookConfigurations = []Resource{
	builtin(admissionv1.GroupName, "v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", false),
	builtin(admissionv1.GroupName, "v1", "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", false),
}

// webhookListTimeout keeps the search for a slow request's cause from adding much to the delay.
const webhookListTimeout = 2 * time.Second

type webhook struct {
	name  string
	rules []admissionv1.RuleWithOperations
}

// listWebhooks returns the admission webhooks that this user can see. It only serves a hint, so it never fails.
func listWebhooks(config *rest.Config) (found []webhook) {
	client, err := New(config, Options{Parallel: 1, Warn: func(string) {}})
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), webhookListTimeout)
	defer cancel()
	for _, resource := range webhookConfigurations {
		listed, _ := client.List(ctx, resource.In(""), "", Whole)
		for _, body := range listed {
			var configuration admissionv1.ValidatingWebhookConfiguration // a mutating one has these fields too
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(body.Object, &configuration)
			for _, hook := range configuration.Webhooks {
				found = append(found, webhook{hook.Name + " (" + resource.Kind + " " + body.GetName() + ")", hook.Rules})
			}
		}
	}
	return found
}

// operations are what admission may call a method. An apply creates the object if there is none.
var operations = map[string][]admissionv1.OperationType{
	http.MethodPost:   {admissionv1.Create},
	http.MethodPut:    {admissionv1.Update},
	http.MethodPatch:  {admissionv1.Create, admissionv1.Update},
	http.MethodDelete: {admissionv1.Delete},
}

// intercepts checks only the rules. A selector may still exempt the request.
func (w webhook) intercepts(c call) bool {
	return slices.ContainsFunc(w.rules, func(rule admissionv1.RuleWithOperations) bool {
		return admits(rule.Operations, operations[c.method]...) && admits(rule.APIGroups, c.APIGroup) && admits(rule.Resources, c.Resource, "*/*")
	})
}

// admits reports whether a rule's list has the wildcard, or one of the values.
func admits[T ~string](list []T, values ...T) bool {
	return slices.ContainsFunc(list, func(entry T) bool { return entry == "*" || slices.Contains(values, entry) })
}
