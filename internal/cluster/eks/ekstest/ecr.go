package ekstest

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/registry"
)

const registryPassword = "push:secret"

var repositoryName = regexp.MustCompile(`^([a-z0-9]+([._-][a-z0-9]+)*/)*[a-z0-9]+([._-][a-z0-9]+)*$`)

type repository struct {
	Name   string `json:"repositoryName"`
	ARN    string `json:"repositoryArn"`
	URI    string `json:"repositoryUri"`
	tags   map[string]string
	images http.Handler
	pushed bool
}

type ecrInput struct {
	RepositoryName, ResourceArn, NextToken string
	RepositoryNames                        []string
	Tags                                   []tag
	Force                                  bool
}

// object is a JSON result.
type object map[string]any

// paged adds the token of the next page, if there is one.
func (o object) paged(next string) object {
	if next != "" {
		o["nextToken"] = next
	}
	return o
}

func (a *AWS) serveECR(w http.ResponseWriter, r *http.Request) {
	_, action, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	serveJSON(a, w, r, "ecr:"+action, func(in ecrInput) (object, *failure) { return a.ecr(action, in) })
}

func serveJSON[Input any](a *AWS, w http.ResponseWriter, r *http.Request, call string, operation func(Input) (object, *failure)) {
	var in Input
	if r.ContentLength != 0 {
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
	}
	a.call(r, call, func() (any, *failure) { return operation(in) }, func(result any, failed *failure) {
		w.Header().Set("Content-Type", "application/json")
		if failed != nil {
			w.Header().Set("X-Amzn-ErrorType", failed.code)
			w.WriteHeader(failed.status)
			result = object{"message": failed.message}
		}
		_ = json.NewEncoder(w).Encode(result) // the client may have left
	})
}

func (a *AWS) ecr(action string, in ecrInput) (object, *failure) {
	repositories, arnPrefix := a.caller.repositories, "arn:aws:ecr:"+Region+":"+a.caller.id+":repository/"
	name := in.RepositoryName + strings.TrimPrefix(in.ResourceArn, arnPrefix) + strings.Join(in.RepositoryNames, ",")
	tags := map[string]string{}
	for _, tag := range in.Tags {
		tags[tag.Key] = tag.Value
	}
	r := repositories[name]
	switch {
	case action == "GetAuthorizationToken":
		return object{"authorizationData": []object{{"authorizationToken": base64.StdEncoding.EncodeToString([]byte("AWS:" + registryPassword))}}}, nil
	case action == "DescribeRepositories" && name == "":
		items, next := page(sorted(repositories), in.NextToken)
		return object{"repositories": items}.paged(next), nil
	case len(name) < 2 || len(name) > 256 || !repositoryName.MatchString(name):
		return nil, fail(http.StatusBadRequest, "InvalidParameterException", "%q is no repository name", name)
	case action == "CreateRepository" && r != nil:
		return nil, fail(http.StatusBadRequest, "RepositoryAlreadyExistsException", "The repository with name '%s' already exists", name)
	case action == "CreateRepository":
		r = &repository{Name: name, ARN: arnPrefix + name, URI: a.server.Listener.Addr().String() + "/" + name, tags: map[string]string{}}
		if failed := addTags(r.tags, tags); failed != nil {
			return nil, failed
		}
		repositories[name], r.images = r, registry.New(registry.Logger(silent))
		return object{"repository": r}, nil
	case r == nil:
		return nil, fail(http.StatusBadRequest, "RepositoryNotFoundException", "The repository with name '%s' does not exist", name)
	case action == "DescribeRepositories":
		return object{"repositories": []*repository{r}}, nil
	case action == "ListTagsForResource":
		return object{"tags": listTags(r.tags)}, nil
	case action == "TagResource":
		return object{}, addTags(r.tags, tags)
	case action == "DeleteRepository" && r.pushed && !in.Force:
		return nil, fail(http.StatusBadRequest, "RepositoryNotEmptyException", "The repository with name '%s' still contains images", name)
	case action == "DeleteRepository":
		delete(repositories, name)
		return object{"repository": r}, nil
	}
	return nil, fail(http.StatusBadRequest, "UnknownOperationException", "the fake has no %s", action)
}

// serveRegistry asks for ECR's token and, as ECR does, creates no repository on a push.
func (a *AWS) serveRegistry(w http.ResponseWriter, r *http.Request) {
	if user, password, _ := r.BasicAuth(); user != "AWS" || password != registryPassword {
		w.Header().Set("WWW-Authenticate", `Basic realm="ecr"`)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	var images http.Handler
	a.locked(func() {
		for name, repository := range a.caller.repositories {
			if strings.HasPrefix(r.URL.Path, "/v2/"+name+"/") {
				images, repository.pushed = repository.images, repository.pushed || r.Method == http.MethodPut
			}
		}
	})
	if images != nil {
		images.ServeHTTP(w, r)
	} else if r.URL.Path != "/v2/" {
		http.Error(w, `{"errors":[{"code":"NAME_UNKNOWN"}]}`, http.StatusNotFound)
	}
}
