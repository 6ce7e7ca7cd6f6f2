package history

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/alchemy/alchemy/applier/internal/list"
	"github.com/alchemy/alchemy/applier/internal/model"
	"github.com/alchemy/alchemy/internal/k8s/fields"
	"github.com/alchemy/alchemy/internal/k8s/object"
	"github.com/alchemy/alchemy/internal/secret/mask"
	"github.com/alchemy/alchemy/internal/state"
	"github.com/alchemy/alchemy/schema"
)

// secretParams names the params whose values are found in a Secret's data, as they are or hashed. The state
// remembers them, since a later run renders a chart only if it has changed.
func secretParams(in Input) (names []string) {
	if len(in.Plan.Params) == 0 {
		return nil
	}
	var data, chartValues []string
	for _, r := range in.Desired.Resources {
		for _, o := range r.Spec.Objects {
			data = append(data, secretData(o.Body)...)
		}
		for _, o := range r.Objects {
			data = append(data, secretData(o.Body.Content())...)
		}
		if r.Spec.Chart != nil && r.Writes() {
			chartValues = append(chartValues, textsOf(r.Spec.Chart.Values)...)
		}
		// No run has seen what this chart does with its values, so any of them may be in one of its Secrets.
		unseen := r.Spec.Chart != nil && (r.Pending || (!r.Writes() && r.Record.AppliedDataRef() == nil))
		if unseen && (r.Pending || slices.ContainsFunc(r.Entries(), func(c *state.Entry) bool { return c.Is(object.Secret) })) {
			data = append(data, textsOf(r.Spec.Chart.Values)...)
		}
	}
	hashes := bcryptHashes(data)
	isSecret := func(text string) bool {
		// Only a chart's template can salt a hash, and each try takes some 50 ms.
		return isEscapedIn(data, text) || hasDigestIn(data, text) || (slices.Contains(chartValues, text) && isHashedIn(hashes, text))
	}
	for name, value := range in.Plan.Params {
		if !slices.Contains(in.Recorded.History.SecretParams, name) && slices.ContainsFunc(textsOfParam(value), isSecret) {
			names = append(names, name)
		}
	}
	return names
}

// params are those of a revision that an encrypted chart uses. Its templates can put one into a Secret
// in a form that secretParams does not recognise, so they are encrypted with the keys of those namespaces too.
type params struct {
	names      []string
	namespaces []model.ObjectID
}

// protect adds the params that a resource with Secrets in those namespaces uses.
func (p *params) protect(values map[string]json.RawMessage, spec *schema.Resource, namespaces []model.ObjectID) {
	if spec.Chart == nil || len(namespaces) == 0 {
		return
	}
	inputs := append(textsOf(spec.Chart.Values), fmt.Sprint(spec.Chart.Patches))
	for name, value := range values {
		if slices.ContainsFunc(textsOfParam(value), func(text string) bool { return isIn(inputs, text) }) {
			p.names, p.namespaces = list.AppendOnce(p.names, name), sets.New(p.namespaces...).Insert(namespaces...).UnsortedList()
		}
	}
}

func textsOfParam(value json.RawMessage) []string {
	var decoded map[string]any
	_ = utiljson.Unmarshal(fmt.Appendf(nil, `{"value":%s}`, value), &decoded) // it is JSON
	return textsOf(decoded)
}

// isEscapedIn also finds a text as it is written in a URL or in JSON.
func isEscapedIn(data []string, text string) bool {
	inJSON, _ := json.Marshal(text) // a string always encodes
	quoted := strconv.Quote(text)
	forms := []string{text, url.QueryEscape(text), string(inJSON[1 : len(inJSON)-1]), quoted[1 : len(quoted)-1]}
	return slices.ContainsFunc(slices.Compact(forms), func(form string) bool { return isIn(data, form) })
}

func textsOf(body map[string]any) (texts []string) {
	for _, leaf := range fields.Leaves(body) {
		if _, isSwitch := leaf.(bool); leaf != nil && !isSwitch {
			texts = append(texts, fmt.Sprint(leaf))
		}
	}
	return texts
}

// secretData has a Secret's values, both as written and decoded.
func secretData(body map[string]any) []string {
	if !object.KeyOf(body).Is(object.Secret) {
		return nil
	}
	texts := textsOf(object.Field[map[string]any](body, "stringData"))
	for _, encoded := range textsOf(object.Field[map[string]any](body, "data")) {
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		texts = append(texts, encoded, string(decoded))
	}
	// A value may be encoded once more, as a password is in a .dockerconfigjson.
	for _, word := range base64Word.FindAllString(strings.Join(texts, "\n"), -1) {
		if decoded, err := base64.StdEncoding.DecodeString(word); err == nil && utf8.Valid(decoded) {
			texts = append(texts, string(decoded))
		}
	}
	return texts
}

var base64Word = regexp.MustCompile(`[A-Za-z0-9+/]{6,}={0,2}`)

// longText is the length from which a text is not found within another by chance.
const longText = 6

// isIn looks for a short text only as a whole word, so that tag=2 is not taken for part of every certificate.
func isIn(data []string, text string) bool {
	if text == "" {
		return false
	}
	pattern := regexp.QuoteMeta(text)
	if len(text) < longText {
		pattern = `(^|[^\pL\pN+/])` + pattern + `($|[^\pL\pN+/=])`
	}
	found, err := regexp.Compile(pattern)
	return err != nil || slices.ContainsFunc(data, found.MatchString)
}

func maskParams(params map[string]json.RawMessage, secret []string, masker *mask.Masker) map[string]json.RawMessage {
	masked := maps.Clone(params)
	for name, value := range params {
		if slices.Contains(secret, name) || masker.Text(string(value)) != string(value) {
			masked[name] = json.RawMessage(strconv.Quote(mask.Hidden))
		}
	}
	return masked
}
