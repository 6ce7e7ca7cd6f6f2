package kube

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// statusError turns an error response into an error that quotes no object.
func statusError(response *http.Response, body []byte) error {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" {
		status = apierrors.NewGenericServerResponse(response.StatusCode, response.Request.Method,
			schema.GroupResource{}, "", strings.TrimSpace(string(body[:min(len(body), 200)])), 0, false).ErrStatus
	}
	status.Code = int32(response.StatusCode)
	if status.Details == nil {
		status.Details = &metav1.StatusDetails{}
	}
	if seconds, err := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); err == nil {
		status.Details.RetryAfterSeconds = int32(seconds)
	}
	for _, cause := range status.Details.Causes {
		status.Message = strings.Replace(status.Message, cause.Message, withoutDumps(cause.Message), 1)
	}
	if len(status.Details.Causes) == 0 {
		status.Message = withoutDumps(status.Message)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

var (
	valueDump = regexp.MustCompile(`(?s)Invalid value: (?:"\{.*\}"|[^\s"]*\{.*\}\]?): `)
	diffDump  = regexp.MustCompile(`(?s)\n(?:@@ |[\s\x{a0}]+&?\w+\.\w+\{).*`)
)

func withoutDumps(message string) string {
	return valueDump.ReplaceAllString(diffDump.ReplaceAllString(message, ""), "")
}

func statusCode(err error) int {
	var refusal *apierrors.StatusError
	if errors.As(err, &refusal) {
		return int(refusal.ErrStatus.Code)
	}
	return 0
}

// malformed has the server's messages for an invalid applied object, which it reports as an internal error (500).
var malformed = []string{"failed to create typed patch object", "failed to convert new object", "failed to create manager for existing fields"}

// IsFinal reports whether the server refused the object itself, so that sending it again cannot help.
func IsFinal(err error) bool {
	switch statusCode(err) {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge:
		return true
	case http.StatusInternalServerError:
		return slices.ContainsFunc(malformed, func(words string) bool { return strings.Contains(err.Error(), words) })
	}
	return false
}

// IsNamespaceTerminating reports whether err refuses an object because its Namespace is being deleted.
func IsNamespaceTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// isQuotaRace reports whether admission lost a race to count the object against a quota. The server then
// names the quota in its conflict, not the object at path.
func isQuotaRace(err error, path string) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsConflict(err) || refusal.ErrStatus.Details == nil {
		return false
	}
	quota := refusal.ErrStatus.Details
	// OpenShift adds clusterresourcequotas.
	return strings.HasSuffix(quota.Kind, "resourcequotas") && !strings.HasSuffix(path, "/"+quota.Kind+"/"+segment(quota.Name))
}

// IsOverQuota reports whether a ResourceQuota refused the object. The server says so only in words.
func IsOverQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

// IsFromWebhook reports whether an admission webhook refused the request, or failed to answer.
func IsFromWebhook(err error) bool {
	return statusCode(err) != 0 &&
		(strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "admission webhook"))
}

// IsUnreachable reports whether no API server answered, or one with an untrusted certificate.
// It is false for rejected credentials.
func IsUnreachable(err error) bool {
	var untrusted *tls.CertificateVerificationError
	code := statusCode(err)
	return isBroken(err) || errors.As(err, &untrusted) || (code >= http.StatusBadGateway && code <= http.StatusGatewayTimeout)
}

// isBroken reports whether the network failed.
func isBroken(err error) bool {
	if statusCode(err) != 0 {
		return false
	}
	var sent *url.Error
	if errors.As(err, &sent) {
		err = sent.Err // a url.Error is a net.Error, whatever it holds
	}
	var operation *net.OpError
	if errors.As(err, &operation) {
		return operation.Op != "remote error" // a TLS alert refuses our certificate
	}
	var network net.Error
	return errors.As(err, &network) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsProbableEOF(err) || strings.Contains(err.Error(), "http2: ") || strings.Contains(err.Error(), "stream error")
}

// Causes lists the fields that the server rejected.
func Causes(err error) []metav1.StatusCause {
	var refusal *apierrors.StatusError
	if errors.As(err, &refusal) && refusal.ErrStatus.Details != nil {
		return refusal.ErrStatus.Details.Causes
	}
	return nil
}
