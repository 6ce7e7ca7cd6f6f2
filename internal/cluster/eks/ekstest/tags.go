package ekstest

import (
	"maps"
	"net/http"
	"regexp"
)

var tagText = regexp.MustCompile(`^[\pL\pZ\pN_.:/=+@-]*$`)

// addTags takes all of the tags, or none.
func addTags(to, tags map[string]string) *failure {
	for key, value := range tags {
		if key == "" || len(key) > 128 || len(value) > 256 || !tagText.MatchString(key+value) {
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
