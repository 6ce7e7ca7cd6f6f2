package ekstest

import (
	"maps"
	"net/http"
	"regexp"
)

var (
	tagKey   = regexp.MustCompile(`^[\pL\pZ\pN_.:/=+@-]{1,128}$`)
	tagValue = regexp.MustCompile(`^[\pL\pZ\pN_.:/=+@-]{0,256}$`)
)

// addTags takes all of the tags, or none.
func addTags(to, tags map[string]string) *failure {
	for key, value := range tags {
		if !tagKey.MatchString(key) || !tagValue.MatchString(value) {
			return fail(http.StatusBadRequest, "ValidationError", "the tag %q=%q is not allowed", key, value)
		}
	}
	maps.Copy(to, tags)
	return nil
}

// tag is how IAM and ECR list them.
type tag struct{ Key, Value string }

func listTags(tags map[string]string) []tag {
	list := []tag{}
	for key, value := range tags {
		list = append(list, tag{key, value})
	}
	return list
}
