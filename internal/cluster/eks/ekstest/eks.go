package ekstest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
)

type association struct {
	ID             string            `json:"associationId"`
	ARN            string            `json:"associationArn"`
	Namespace      string            `json:"namespace"`
	ServiceAccount string            `json:"serviceAccount"`
	RoleARN        string            `json:"roleArn,omitempty"`
	Tags           map[string]string `json:"tags,omitempty"`

	unseenByPods int
}

type clusterOperation func(c *Cluster, r *http.Request, in association) (object, *failure)

func (a *AWS) routeEKS(mux *http.ServeMux) {
	route := func(pattern, name string, operation clusterOperation) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			serveJSON(a, w, r, "eks:"+name, func(in association) (object, *failure) {
				c := a.caller.clusters[r.PathValue("cluster")]
				switch {
				case c == nil:
					return nil, notFound("No cluster found for name: " + r.PathValue("cluster"))
				case c.status != "ACTIVE" && name != "DescribeCluster":
					return nil, fail(http.StatusBadRequest, "InvalidRequestException", "the cluster is %s", c.status)
				case r.PathValue("id") != "" && c.associations[r.PathValue("id")] == nil:
					return nil, notFound("no such association")
				}
				return operation(c, r, in)
			})
		})
	}
	const associations = " /clusters/{cluster}/pod-identity-associations"
	route("GET /clusters/{cluster}", "DescribeCluster", describeCluster)
	route("GET"+associations, "ListPodIdentityAssociations", listAssociations)
	route("POST"+associations, "CreatePodIdentityAssociation", a.createAssociation)
	route("POST"+associations+"/{id}", "UpdatePodIdentityAssociation", a.updateAssociation)
	route("GET"+associations+"/{id}", "DescribePodIdentityAssociation", func(c *Cluster, r *http.Request, _ association) (object, *failure) {
		return object{"association": c.associations[r.PathValue("id")]}, nil
	})
	route("DELETE"+associations+"/{id}", "DeletePodIdentityAssociation", func(c *Cluster, r *http.Request, _ association) (object, *failure) {
		defer delete(c.associations, r.PathValue("id"))
		return object{"association": c.associations[r.PathValue("id")]}, nil
	})
	mux.HandleFunc("POST /tags/{arn}", func(w http.ResponseWriter, r *http.Request) {
		serveJSON(a, w, r, "eks:TagResource", func(in association) (object, *failure) { return a.tagAssociation(r.PathValue("arn"), in.Tags) })
	})
}

func notFound(message string) *failure {
	return fail(http.StatusNotFound, "ResourceNotFoundException", "%s", message)
}

func describeCluster(c *Cluster, _ *http.Request, _ association) (object, *failure) {
	described := object{"name": c.name, "arn": c.arn("cluster"), "status": c.status}
	if c.status != "CREATING" {
		described["endpoint"] = c.endpoint
		described["certificateAuthority"] = object{"data": base64.StdEncoding.EncodeToString(c.authority)}
	}
	return object{"cluster": described}, nil
}

func listAssociations(c *Cluster, r *http.Request, _ association) (object, *failure) {
	query := r.URL.Query()
	matches := func(field, value string) bool { return !query.Has(field) || query.Get(field) == value }
	var summaries []association
	for _, s := range sorted(c.associations) {
		if matches("namespace", s.Namespace) && matches("serviceAccount", s.ServiceAccount) {
			summaries = append(summaries, association{ID: s.ID, ARN: s.ARN, Namespace: s.Namespace, ServiceAccount: s.ServiceAccount})
		}
	}
	items, next := page(summaries, query.Get("nextToken"))
	return object{"associations": items}.paged(next), nil
}

func (a *AWS) createAssociation(c *Cluster, _ *http.Request, in association) (object, *failure) {
	for _, s := range c.associations {
		if s.Namespace == in.Namespace && s.ServiceAccount == in.ServiceAccount {
			return nil, fail(http.StatusConflict, "ResourceInUseException", "Association already exists: %s", s.ID)
		}
	}
	if failed := a.checkRole(in.RoleARN); failed != nil {
		return nil, failed
	}
	if failed := addTags(map[string]string{}, in.Tags); failed != nil {
		return nil, failed
	}
	a.serial++
	in.unseenByPods = a.podLag
	in.ID = fmt.Sprintf("a-%017d", a.serial)
	in.ARN = c.arn("podidentityassociation") + "/" + in.ID
	c.associations[in.ID] = &in
	return object{"association": in}, nil
}

func (a *AWS) updateAssociation(c *Cluster, r *http.Request, in association) (object, *failure) {
	if failed := a.checkRole(in.RoleARN); failed != nil {
		return nil, failed
	}
	c.associations[r.PathValue("id")].RoleARN = in.RoleARN
	return object{"association": c.associations[r.PathValue("id")]}, nil
}

func (a *AWS) checkRole(arn string) *failure {
	for _, r := range a.caller.roles {
		if r.arn != arn || lagging(&r.unseenByEKS) {
			continue
		}
		for _, needed := range []string{"pods.eks.amazonaws.com", "sts:AssumeRole", "sts:TagSession"} {
			if !strings.Contains(r.trust, needed) {
				return fail(http.StatusBadRequest, "InvalidParameterException", "Trust policy of the role provided is invalid")
			}
		}
		return nil
	}
	return fail(http.StatusBadRequest, "InvalidParameterException", "Role provided in the request does not exist")
}

func (a *AWS) tagAssociation(arn string, tags map[string]string) (object, *failure) {
	for _, c := range a.caller.clusters {
		for _, s := range c.associations {
			if s.ARN == arn {
				return object{}, addTags(s.Tags, tags)
			}
		}
	}
	return nil, fail(http.StatusNotFound, "NotFoundException", "%s does not exist", arn)
}
