package ekstest

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// PolicyPrefix starts the ARN of every managed policy that exists.
const PolicyPrefix = "arn:aws:iam::aws:policy/"

const policiesPerRole = 10

var (
	roleName = regexp.MustCompile(`^[\w+=,.@-]{1,64}$`)
	rolePath = regexp.MustCompile(`^/([!-~]{1,510}/)?$`)
)

type role struct {
	name, path, arn, trust string
	tags                   map[string]string
	attached, inline       []string
	// These count down the calls for which IAM lags.
	unseen, unseenByEKS, undeletable int
}

// lagging reports whether IAM is still behind, and lets it catch up by one call.
func lagging(calls *int) bool {
	*calls--
	return *calls >= 0
}

type roleXML struct {
	RoleName, Path, Arn string
	Tags                []tag `xml:"Tags>member"`
}

type policyXML struct{ PolicyArn string }

type credentialsXML struct {
	AccessKeyID                   string `xml:"AccessKeyId"`
	SecretAccessKey, SessionToken string
	Expiration                    time.Time
}

// queryResult has the fields of every result of IAM and STS.
type queryResult struct {
	Account          string          `xml:",omitempty"`
	Credentials      *credentialsXML `xml:",omitempty"`
	Role             *roleXML        `xml:",omitempty"`
	Roles            []roleXML       `xml:"Roles>member"`
	AttachedPolicies []policyXML     `xml:"AttachedPolicies>member"`
	PolicyNames      []string        `xml:"PolicyNames>member"`
	IsTruncated      bool
	Marker           string `xml:",omitempty"`
}

// AddInlinePolicy does what someone might in the console.
func (a *AWS) AddInlinePolicy(role, name string) {
	a.locked(func() { a.caller.roles[role].inline = append(a.caller.roles[role].inline, name) })
}

func (a *AWS) serveQuery(w http.ResponseWriter, r *http.Request) {
	action, service := r.PostFormValue("Action"), "iam:"
	if action == "GetCallerIdentity" || action == "AssumeRole" {
		service = "sts:"
	}
	a.call(r, service+action, func() (any, *failure) {
		result, failed := a.query(action, r.PostForm)
		result.IsTruncated = result.Marker != ""
		return result, failed
	}, func(result any, failed *failure) {
		outer, inner := action+"Response", action+"Result"
		w.Header().Set("Content-Type", "text/xml")
		if failed != nil {
			w.WriteHeader(failed.status)
			outer, inner, result = "ErrorResponse", "Error", struct{ Code, Message string }{failed.code, failed.message}
		}
		fmt.Fprintf(w, "<%s>", outer)
		_ = xml.NewEncoder(w).EncodeElement(result, xml.StartElement{Name: xml.Name{Local: inner}}) // the client may have left
		fmt.Fprintf(w, "</%s>", outer)
	})
}

func (a *AWS) query(action string, form url.Values) (result queryResult, failed *failure) {
	switch action {
	case "GetCallerIdentity":
		return queryResult{Account: a.caller.id}, nil
	case "AssumeRole":
		if form.Has("SerialNumber") && form.Get("TokenCode") != MFACode {
			return result, fail(http.StatusForbidden, "AccessDenied", "MultiFactorAuthentication failed with invalid MFA one time pass code.")
		}
		return queryResult{Credentials: &credentialsXML{accessKey, secretKey, "session", time.Now().Add(time.Hour).UTC()}}, nil
	case "CreateRole":
		return a.createRole(form)
	case "ListRoles":
		var roles []roleXML
		for _, r := range sorted(a.caller.roles) {
			if strings.HasPrefix(r.path, form.Get("PathPrefix")) {
				roles = append(roles, roleXML{RoleName: r.name, Path: r.path, Arn: r.arn})
			}
		}
		result.Roles, result.Marker = page(roles, form.Get("Marker"))
		return result, nil
	}
	r := a.caller.roles[strings.ToLower(form.Get("RoleName"))]
	if r == nil || lagging(&r.unseen) {
		return result, fail(http.StatusNotFound, "NoSuchEntity", "The role with name %s cannot be found.", form.Get("RoleName"))
	}
	switch action {
	case "GetRole":
		result.Role = &roleXML{r.name, r.path, r.arn, listTags(r.tags)}
	case "TagRole":
		failed = addTags(r.tags, formTags(form))
	case "ListAttachedRolePolicies":
		var arns []string
		arns, result.Marker = page(r.attached, form.Get("Marker"))
		for _, arn := range arns {
			result.AttachedPolicies = append(result.AttachedPolicies, policyXML{arn})
		}
	case "ListRolePolicies":
		result.PolicyNames, result.Marker = page(r.inline, form.Get("Marker"))
	case "AttachRolePolicy":
		failed = r.attach(form.Get("PolicyArn"))
	case "DetachRolePolicy":
		failed, r.undeletable = takePolicy(&r.attached, form.Get("PolicyArn")), a.lag
	case "DeleteRolePolicy":
		failed = takePolicy(&r.inline, form.Get("PolicyName"))
	case "DeleteRole":
		if len(r.attached)+len(r.inline) > 0 || lagging(&r.undeletable) {
			return result, fail(http.StatusConflict, "DeleteConflict", "Cannot delete entity, must detach all policies first.")
		}
		delete(a.caller.roles, strings.ToLower(r.name))
	default:
		failed = fail(http.StatusBadRequest, "InvalidAction", "the fake has no %s", action)
	}
	return result, failed
}

func (a *AWS) createRole(form url.Values) (queryResult, *failure) {
	r := &role{name: form.Get("RoleName"), path: form.Get("Path"), trust: form.Get("AssumeRolePolicyDocument"), tags: map[string]string{}, unseen: a.lag, unseenByEKS: a.lag}
	r.arn = "arn:aws:iam::" + a.caller.id + ":role" + r.path + r.name
	switch {
	case !roleName.MatchString(r.name) || !rolePath.MatchString(r.path):
		return queryResult{}, fail(http.StatusBadRequest, "ValidationError", "%q is no role", r.path+r.name)
	case !json.Valid([]byte(r.trust)):
		return queryResult{}, fail(http.StatusBadRequest, "MalformedPolicyDocument", "This policy contains invalid Json")
	case a.caller.roles[strings.ToLower(r.name)] != nil:
		return queryResult{}, fail(http.StatusConflict, "EntityAlreadyExists", "Role with name %s already exists.", r.name)
	}
	if failed := addTags(r.tags, formTags(form)); failed != nil {
		return queryResult{}, failed
	}
	a.caller.roles[strings.ToLower(r.name)] = r
	return queryResult{Role: &roleXML{r.name, r.path, r.arn, listTags(r.tags)}}, nil
}

func (r *role) attach(arn string) *failure {
	switch {
	case !strings.HasPrefix(arn, PolicyPrefix):
		return fail(http.StatusNotFound, "NoSuchEntity", "Policy %s does not exist or is not attachable.", arn)
	case slices.Contains(r.attached, arn):
		return nil
	case len(r.attached) == policiesPerRole:
		return fail(http.StatusConflict, "LimitExceeded", "Cannot exceed quota for PoliciesPerRole: %d", policiesPerRole)
	}
	r.attached = append(r.attached, arn)
	slices.Sort(r.attached)
	return nil
}

func takePolicy(from *[]string, policy string) *failure {
	i := slices.Index(*from, policy)
	if i < 0 {
		return fail(http.StatusNotFound, "NoSuchEntity", "Policy %s was not found.", policy)
	}
	*from = slices.Delete(*from, i, i+1)
	return nil
}

func formTags(form url.Values) map[string]string {
	tags := map[string]string{}
	for field := range form {
		if member, ok := strings.CutSuffix(field, ".Key"); ok {
			tags[form.Get(field)] = form.Get(member + ".Value")
		}
	}
	return tags
}
